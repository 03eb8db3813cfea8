// How many hops each node lies from the nearest of some others.
#pragma once

#include <vector>

#include "graph/csr.h"

namespace gfnn {

constexpr uint8_t kFar = UINT8_MAX;

// A breadth-first search from a row to its columns. `distances` starts as 0 for the centre and kFar
// for all other nodes. Item k of the result counts the entries of the rows within k hops. The
// search ends at `most_radius` items, or before an item that would pass `most_entries`.
std::vector<int64_t> measure_distances(const Csr& graph, uint8_t* distances, int most_radius,
                                       int64_t most_entries, Team& team);

// Writes the nodes of a connected graph in the order in which a breadth-first search from node 0
// reaches them, and returns the distance of the last.
int64_t order_by_distance(const Csr& graph, int32_t* order, Team& team);

}  // namespace gfnn
