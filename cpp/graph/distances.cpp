// Each round sweeps all nodes in order instead of keeping a queue, so the edges are read from front
// to back, as suits a mapped file.
#include "graph/distances.h"

namespace gfnn {
namespace {

constexpr int64_t kNodesPerTask = 1 << 14;

// Threads may mark one node at the same time, but they all write the same distance.
uint8_t load(const uint8_t& distance) { return __atomic_load_n(&distance, __ATOMIC_RELAXED); }

void mark_neighbours(const Csr& graph, uint8_t* distances, int distance, Team& team) {
  team.for_ranges(graph.rows, kNodesPerTask, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      if (load(distances[row]) != distance) continue;
      for (int64_t entry = graph.indptr[row]; entry < graph.indptr[row + 1]; ++entry) {
        uint8_t& neighbour = distances[graph.indices[entry]];
        if (load(neighbour) == kFar) __atomic_store_n(&neighbour, distance + 1, __ATOMIC_RELAXED);
      }
    }
  });
}

int64_t entries_reached(const Csr& graph, const uint8_t* distances, Team& team) {
  std::atomic<int64_t> total{0};
  team.for_ranges(graph.rows, kNodesPerTask, [&](int64_t begin, int64_t end) {
    int64_t entries = 0;
    for (int64_t row = begin; row < end; ++row) {
      entries += (distances[row] != kFar) * graph.length(row);
    }
    total += entries;
  });
  return total;
}

}  // namespace

std::vector<int64_t> measure_distances(const Csr& graph, uint8_t* distances, int most_radius,
                                       int64_t most_entries, Team& team) {
  std::vector<int64_t> within;
  for (int distance = 0; distance < most_radius && distance < kFar; ++distance) {
    if (distance > 0) mark_neighbours(graph, distances, distance - 1, team);
    const int64_t entries = entries_reached(graph, distances, team);
    if (entries > most_entries) break;
    within.push_back(entries);
  }
  return within;
}

}  // namespace gfnn
