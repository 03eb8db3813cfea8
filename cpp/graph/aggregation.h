// Grouping the nodes of a graph into the nodes of a coarser one.
#pragma once

#include "graph/csr.h"

namespace gfnn {

// Writes each node's aggregate, and returns their number. The matrix is symmetric, and two nodes
// are joined by their entry's negative, as in a Laplacian.
int32_t aggregate(const Csr& matrix, int32_t* aggregates, Team& team);

}  // namespace gfnn
