// The connected components of a symmetric matrix.
#pragma once

#include "graph/csr.h"

namespace gfnn {

// Gives each node its component's number. Components are numbered in order of their first nodes.
void label_components(const Csr& graph, int32_t* labels, Team& team);

}  // namespace gfnn
