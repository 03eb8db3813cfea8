// Communities come from label propagation (Raghavan, Albert and Kumara, 2007): each node takes the
// label that most of its neighbours have. They need only be good enough for the cache, so a few
// rounds run, and only a sample of each node's neighbours votes.
#include "graph/ordering.h"

#include <algorithm>
#include <numeric>

#include "support/counting_sort.h"
#include "support/random.h"

namespace gfnn {
namespace {

constexpr int kRounds = 4;
constexpr int kVoters = 16;  // One cache line of neighbours votes on a node's label.
// A round labels the nodes in this many batches. A batch sees the new labels of earlier batches
// only, so the order in which threads work through it changes nothing.
constexpr int kBatches = 16;
constexpr int64_t kNodesPerTask = 1024;
constexpr int64_t kPrefetchNodes = 8;
constexpr int64_t kHighestRankedDegree = 1 << 16;  // Degrees above this sort as equal.

std::vector<int32_t> by_falling_degree(const Csr& graph) {
  std::vector<int32_t> nodes(graph.rows), sorted;
  std::iota(nodes.begin(), nodes.end(), 0);
  const int64_t highest = std::min(kHighestRankedDegree, graph.columns);
  const auto key = [&](int32_t node) { return highest - std::min(highest, graph.length(node)); };
  counting_sort<int32_t>(nodes, highest + 1, key, sorted);
  return sorted;
}

// The start of `count` consecutive neighbours, drawn anew in each round.
const int32_t* voters_of(const Csr& graph, int64_t node, int round, int count = kVoters) {
  const uint64_t starts = std::max<int64_t>(graph.length(node) - count, 0) + 1;
  const uint64_t random = mix(node * kRounds + round) >> 32;
  return graph.indices + graph.indptr[node] + (random * starts >> 32);
}

// The most frequent label among the voters, and the lowest of those on a tie. The loops have fixed
// lengths and no branches, so that the compiler turns them into vector instructions.
int32_t elect(const int32_t* voters, int count, const int32_t* labels) {
  int32_t votes[kVoters], tally[kVoters] = {};
  for (int voter = 0; voter < kVoters; ++voter) {
    votes[voter] = voter < count ? labels[voters[voter]] : -1;
  }
  for (int voter = 0; voter < count; ++voter) {
    for (int other = 0; other < kVoters; ++other) tally[other] += votes[other] == votes[voter];
  }
  int64_t best = 0;  // The tally in the high half, and the reversed label in the low half.
  for (int voter = 0; voter < count; ++voter) {
    best = std::max(best, int64_t{tally[voter]} << 32 | (INT32_MAX - votes[voter]));
  }
  return INT32_MAX - static_cast<int32_t>(best);
}

// The node's next label, as elected by its neighbours. A node without any keeps its own.
int32_t next_label(const Csr& graph, int64_t node, int round, const int32_t* labels) {
  const int count = std::min<int64_t>(graph.length(node), kVoters);
  return count ? elect(voters_of(graph, node, round), count, labels) : labels[node];
}

// In a directed graph both directions vote, each with half the seats and any that the other leaves.
// Otherwise a node that is only ever a source would join no community.
int32_t next_label(const Csr& graph, const Csr& transpose, int64_t node, int round,
                   const int32_t* labels) {
  const int64_t spare = std::max<int64_t>(kVoters - transpose.length(node), kVoters / 2);
  const int own = std::min(graph.length(node), spare);
  const int others = std::min<int64_t>(transpose.length(node), kVoters - own);
  int32_t voters[kVoters];
  std::copy_n(voters_of(graph, node, round, own), own, voters);
  std::copy_n(voters_of(transpose, node, round, others), others, voters + own);
  return own + others ? elect(voters, own + others, labels) : labels[node];
}

void propagate_labels(const Csr& graph, const Csr* transpose, int round, int32_t* labels,
                      Team& team) {
  const int64_t nodes = graph.rows, batch = nodes / kBatches + 1;
  std::vector<int32_t> elected(batch);
  for (int64_t first = 0; first < nodes; first += batch) {
    const int64_t count = std::min(batch, nodes - first);
    team.for_ranges(count, kNodesPerTask, [&](int64_t begin, int64_t end) {
      for (int64_t node = first + begin; node < first + end; ++node) {
        const int32_t* later = voters_of(graph, std::min(node + kPrefetchNodes, nodes - 1), round);
        __builtin_prefetch(later);
        __builtin_prefetch(later + kVoters - 1);
        elected[node - first] = transpose ? next_label(graph, *transpose, node, round, labels)
                                          : next_label(graph, node, round, labels);
      }
    });
    std::copy_n(elected.begin(), count, labels + first);
  }
}

}  // namespace

std::vector<int32_t> order_by_community(const Csr& graph, const Csr* transpose, Team& team) {
  // A node's row of the transpose lists the rows that read it.
  const std::vector<int32_t> by_degree = by_falling_degree(transpose ? *transpose : graph);
  // Labels start as ranks by degree, so that hubs win ties and seed the communities.
  const Buffer<int32_t> labels(graph.rows);
  for (int64_t rank = 0; rank < graph.rows; ++rank) labels[by_degree[rank]] = rank;
  for (int round = 0; round < kRounds; ++round) {
    propagate_labels(graph, transpose, round, labels.data(), team);
  }
  std::vector<int32_t> order;
  counting_sort<int32_t>(by_degree, graph.rows, [&](int32_t node) { return labels[node]; }, order);
  return order;
}

// The last sort holds the most: its input, the labels, its counts and its output.
int64_t ordering_bytes(int64_t nodes) {
  const int64_t list = nodes * sizeof(int32_t);
  return 3 * list + buffer_bytes(list);
}

}  // namespace gfnn
