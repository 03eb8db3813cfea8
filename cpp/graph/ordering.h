// A numbering of the nodes under which neighbours lie close together in memory.
#pragma once

#include <vector>

#include "graph/csr.h"

namespace gfnn {

// The nodes by community, then by falling degree. The result does not depend on the thread count.
// `transpose` is null for a symmetric matrix.
std::vector<int32_t> order_by_community(const Csr& graph, const Csr* transpose, Team& team);

// The most memory that `order_by_community` holds at once.
int64_t ordering_bytes(int64_t nodes);

}  // namespace gfnn
