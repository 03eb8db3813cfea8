// The greedy aggregation of Vanek, Mandel and Brezina, "Algebraic multigrid by smoothed aggregation
// for second and fourth order elliptic problems" (1996). A node and its strong neighbours form an
// aggregate if all are free, and each node that is left joins a neighbour.
#include "graph/aggregation.h"

#include <algorithm>

namespace gfnn {
namespace {

constexpr int32_t kFree = -1;
// An edge is strong if it has this share of the heaviest edge at each of its ends. A smooth signal
// may jump across a weaker one, which therefore must not lie inside an aggregate.
constexpr double kStrongShare = 0.1;
constexpr int64_t kRowsPerPoll = 1 << 16;

struct Heaviest {
  std::vector<double> weights;
  std::vector<int32_t> neighbours;  // The node itself if it has none.
};

Heaviest heaviest_edges(const Csr& matrix, Team& team) {
  Heaviest heaviest{std::vector<double>(matrix.rows), std::vector<int32_t>(matrix.rows)};
  team.for_ranges(matrix.rows, kRowsPerPoll, [&](int64_t begin, int64_t end) {
    for (int64_t node = begin; node < end; ++node) {
      heaviest.neighbours[node] = node;
      for (int64_t entry = matrix.indptr[node]; entry < matrix.indptr[node + 1]; ++entry) {
        if (matrix.indices[entry] == node || -matrix.weights[entry] <= heaviest.weights[node])
          continue;
        heaviest.weights[node] = -matrix.weights[entry];
        heaviest.neighbours[node] = matrix.indices[entry];
      }
    }
  });
  return heaviest;
}

}  // namespace

int32_t aggregate(const Csr& matrix, int32_t* aggregates, Team& team) {
  const Heaviest heaviest = heaviest_edges(matrix, team);
  std::vector<int32_t> strong;
  const auto list_strong_neighbours = [&](int64_t node) {
    strong.clear();
    for (int64_t entry = matrix.indptr[node]; entry < matrix.indptr[node + 1]; ++entry) {
      const int32_t other = matrix.indices[entry];
      const double least = kStrongShare * std::max(heaviest.weights[node], heaviest.weights[other]);
      if (other != node && -matrix.weights[entry] > least) strong.push_back(other);
    }
  };
  const auto is_free = [&](int32_t node) { return aggregates[node] == kFree; };

  std::fill_n(aggregates, matrix.rows, kFree);
  int32_t count = 0;
  for (int64_t node = 0; node < matrix.rows; ++node) {
    if (node % kRowsPerPoll == 0) team.poll_if_due();
    if (!is_free(node)) continue;
    list_strong_neighbours(node);
    if (strong.empty() || !std::all_of(strong.begin(), strong.end(), is_free)) continue;
    for (int32_t other : strong) aggregates[other] = count;
    aggregates[node] = count++;
  }

  // Only the aggregates as they stand now take new members, or they could grow into chains.
  const std::vector<int32_t> founded(aggregates, aggregates + matrix.rows);
  const auto is_founded = [&](int32_t node) { return founded[node] != kFree; };
  for (int64_t node = 0; node < matrix.rows; ++node) {
    if (!is_free(node)) continue;
    list_strong_neighbours(node);
    const auto joined = std::find_if(strong.begin(), strong.end(), is_founded);
    if (joined != strong.end()) aggregates[node] = founded[*joined];
  }

  // A node without a strong edge hangs on a far heavier one. It goes where that one went, or else
  // stands alone.
  for (int64_t node = 0; node < matrix.rows; ++node) {
    if (!is_free(node)) continue;
    const int32_t followed = aggregates[heaviest.neighbours[node]];
    aggregates[node] = followed == kFree ? count++ : followed;
  }
  return count;
}

}  // namespace gfnn
