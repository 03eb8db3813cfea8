#include "graph/symmetry.h"

#include <algorithm>
#include <cstring>

#include "support/random.h"

namespace gfnn {
namespace {

// A hash of an entry's weight and of the two nodes in this order.
uint64_t entry_hash(const Csr& graph, int64_t entry, int64_t first, int64_t second) {
  const uint64_t hash = mix(first << 32 | second);
  if (!graph.weights) return hash;
  uint64_t weight_bits;
  std::memcpy(&weight_bits, graph.weights + entry, sizeof weight_bits);
  return mix(hash ^ weight_bits);
}

// The sum of term(entry, row, column) over the entries, or nothing if a row does not rise strictly.
template <class Term>
std::optional<uint64_t> sum_if_ordered(const Csr& graph, Term term, Team& team) {
  const auto slabs = split_rows(graph.indptr, graph.rows, kEntriesPerTask);
  std::atomic<uint64_t> total{0};
  std::atomic<bool> ordered{true};
  team.for_each(slabs.size() - 1, [&](int64_t slab) {
    uint64_t sum = 0;
    bool rising = true;
    for (int64_t row = slabs[slab]; row < slabs[slab + 1]; ++row) {
      int64_t previous = -1;
      for (int64_t entry = graph.indptr[row]; entry < graph.indptr[row + 1]; ++entry) {
        const int64_t column = graph.indices[entry];
        sum += term(entry, row, column);
        rising &= column > previous;
        previous = column;
      }
    }
    total += sum;
    if (!rising) ordered = false;
  });
  return ordered ? std::optional<uint64_t>(total) : std::nullopt;
}

bool is_in_order(const Csr& graph, int64_t row, int64_t entry) {
  return entry == graph.indptr[row] || graph.indices[entry - 1] < graph.indices[entry];
}

bool is_mirrored(const Csr& graph, int64_t row, int64_t entry) {
  const int32_t column = graph.indices[entry];
  const int32_t* end = graph.indices + graph.indptr[column + 1];
  const int32_t* found = std::lower_bound(graph.indices + graph.indptr[column], end, row);
  return found != end && *found == row &&
         (!graph.weights || graph.weights[found - graph.indices] == graph.weights[entry]);
}

template <class Test>
std::optional<Cell> first_to_fail(const Csr& graph, Test passes) {
  for (int64_t row = 0; row < graph.rows; ++row) {
    for (int64_t entry = graph.indptr[row]; entry < graph.indptr[row + 1]; ++entry) {
      if (!passes(graph, row, entry)) return Cell{row, graph.indices[entry]};
    }
  }
  return std::nullopt;
}

}  // namespace

// Looking up every mirror image would jump all over memory. Instead, entries above the diagonal add
// their hash to a balance and those below subtract it, in one sequential pass. An asymmetric matrix
// balances with probability 2^-64. Only a matrix that fails is searched for the culprit.
std::optional<Cell> find_flaw(const Csr& graph, Team& team) {
  const auto signed_hash = [&](int64_t entry, int64_t row, int64_t column) {
    const int side = (column > row) - (column < row);  // 1, 0 or -1, without a branch.
    return side * entry_hash(graph, entry, std::min(row, column), std::max(row, column));
  };
  const auto balance = sum_if_ordered(graph, signed_hash, team);
  if (!balance) return first_to_fail(graph, is_in_order);
  if (*balance != 0) return first_to_fail(graph, is_mirrored);
  return std::nullopt;
}

// By sums of hashes, as above.
bool are_transposes(const Csr& graph, const Csr& other, Team& team) {
  const auto as_stored = [&](int64_t entry, int64_t row, int64_t column) {
    return entry_hash(graph, entry, row, column);
  };
  const auto as_transposed = [&](int64_t entry, int64_t row, int64_t column) {
    return entry_hash(other, entry, column, row);
  };
  const auto sum = sum_if_ordered(graph, as_stored, team);
  return sum && sum == sum_if_ordered(other, as_transposed, team);
}

int64_t count_one_way(const Csr& graph, const Csr& transpose, Team& team) {
  const auto slabs = split_rows(graph.indptr, graph.rows, kEntriesPerTask);
  std::atomic<int64_t> mutual{0};
  team.for_each(slabs.size() - 1, [&](int64_t slab) {
    int64_t shared = 0;
    for (int64_t row = slabs[slab]; row < slabs[slab + 1]; ++row) {
      int64_t own = graph.indptr[row], other = transpose.indptr[row];
      while (own < graph.indptr[row + 1] && other < transpose.indptr[row + 1]) {
        const int32_t first = graph.indices[own], second = transpose.indices[other];
        shared += first == second;
        own += first <= second;
        other += second <= first;
      }
    }
    mutual += shared;
  });
  return graph.entries() - mutual;
}

}  // namespace gfnn
