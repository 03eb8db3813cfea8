// Comparing a matrix with its transpose, and checking that its rows are in order.
#pragma once

#include <optional>

#include "graph/csr.h"

namespace gfnn {

// An entry that is out of order in its row or has no equal mirror image, if there is one.
std::optional<Cell> find_flaw(const Csr& graph, Team& team);

// Whether the rows of both are in order, and each matrix is the transpose of the other.
bool are_transposes(const Csr& graph, const Csr& other, Team& team);

// The number of entries whose mirror image is empty. The rows of both matrices are in order.
int64_t count_one_way(const Csr& graph, const Csr& transpose, Team& team);

}  // namespace gfnn
