#include "graph/distances.h"

#include <stdexcept>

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

// Each round sweeps all nodes in order instead of keeping a queue, so the edges are read from front
// to back, as suits a mapped file.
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

int64_t order_by_distance(const Csr& graph, int32_t* order, Team& team) {
  if (graph.rows == 0) return 0;
  std::vector<uint8_t> is_reached(graph.rows);
  is_reached[order[0] = 0] = true;
  int64_t distance = 0;
  for (int64_t next = 0, reached = 1; reached < graph.rows; ++distance) {
    if (next == reached) throw std::invalid_argument("the graph is not connected");
    for (const int64_t level_end = reached; next < level_end && reached < graph.rows; ++next) {
      const int32_t* neighbours = graph.indices + graph.indptr[order[next]];
      for (int64_t edge = 0, count = graph.length(order[next]); edge < count; ++edge) {
        if (std::exchange(is_reached[neighbours[edge]], true)) continue;
        order[reached++] = neighbours[edge];
      }
      if (next % kNodesPerTask == 0) team.poll_if_due();
    }
  }
  return distance;
}

}  // namespace gfnn
