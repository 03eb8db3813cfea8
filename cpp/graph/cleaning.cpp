#include "graph/cleaning.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

namespace gfnn {
namespace {

// Arrays that cleaning leaves emptier than this are copied into smaller ones.
constexpr double kLeastFill = 0.9;
// A small weight may be the difference of large terms, and then has their rounding error. So the
// allowance for rounding is never less than that of this share of the row's heaviest weight.
constexpr double kCancelledShare = 1e-2;
constexpr double kLargestExactCount = 1 << 24;  // Even float32 holds whole numbers up to here.

bool is_count(double weight) {
  return weight <= kLargestExactCount && weight == std::floor(weight);
}

// Cleans the rows of one slab and packs them at the slab's start. It never writes past what it has
// read, so it works in place, and slabs do not disturb each other.
class SlabCleaner {
 public:
  SlabCleaner(OwnedCsr& graph, const CleaningRules& rules, int64_t first_row)
      : graph_(graph), rules_(rules), written_(graph.indptr[first_row]) {}

  // Returns where the cleaned row ends. `node` is the column of the row's loop.
  int64_t clean(int64_t row, int64_t node) {
    if (graph_.weights.data()) {
      clean_weighted(node, graph_.indptr[row], graph_.indptr[row + 1]);
    } else {
      clean_unweighted(node, graph_.indptr[row], graph_.indptr[row + 1]);
    }
    return written_;
  }

  Cleaning found;

 private:
  using Listed = std::vector<std::pair<int32_t, double>>;  // Columns and weights.

  void clean_unweighted(int64_t row, int64_t begin, int64_t end) {
    int32_t* indices = graph_.indices.data();
    if (!std::is_sorted(indices + begin, indices + end)) std::sort(indices + begin, indices + end);
    int32_t previous = -1;
    int64_t written = written_;  // A local copy stays in a register.
    for (int64_t entry = begin; entry < end; ++entry) {
      const int32_t column = indices[entry];
      if (column == row && !rules_.keep_loops) {
        ++found.loops;
      } else if (column != previous) {
        indices[written++] = previous = column;
      } else {
        found.repeats += column >= row;
      }
    }
    written_ = written;
  }

  void clean_weighted(int64_t row, int64_t begin, int64_t end) {
    listed_.clear();
    double heaviest = 0;
    for (int64_t entry = begin; entry < end; ++entry) {
      if (graph_.weights[entry] == 0) continue;
      if (graph_.indices[entry] == row && !rules_.keep_loops) {
        ++found.loops;
      } else {
        listed_.emplace_back(graph_.indices[entry], graph_.weights[entry]);
        heaviest = std::max(heaviest, graph_.weights[entry]);
      }
    }
    // Sorting by weight too makes both ends of an edge add its repeats in the same order.
    if (!std::is_sorted(listed_.begin(), listed_.end())) std::sort(listed_.begin(), listed_.end());
    for (auto first = listed_.begin(), last = first; first != listed_.end(); first = last) {
      const int32_t column = first->first;
      while (last != listed_.end() && last->first == column) ++last;
      if (!found.conflict && conflict(first->second, last[-1].second, heaviest)) {
        found.conflict = {row, column};
      }
      if (column >= row) found.repeats += last - first - 1;
      graph_.indices[written_] = column;
      graph_.weights[written_++] = merged(first, last);
    }
  }

  bool conflict(double least, double most, double heaviest_in_row) const {
    if (rules_.merge != Merge::kRefuse || least == most) return false;
    if (is_count(least) && is_count(most)) return true;
    const double size = std::max({most, kCancelledShare * heaviest_in_row, DBL_MIN});
    return most - least > rules_.rounding * size;
  }

  // The one weight of an entry whose listed weights rise from `first` to `last`.
  double merged(Listed::const_iterator first, Listed::const_iterator last) const {
    const double least = first->second, most = last[-1].second;
    double sum = 0;
    for (auto listing = first; listing != last; ++listing) sum += listing->second;
    if (rules_.merge == Merge::kSum) return sum;
    if (rules_.merge == Merge::kMean && least != most) return sum / (last - first);
    return most;
  }

  OwnedCsr& graph_;
  const CleaningRules rules_;
  int64_t written_;
  Listed listed_;
};

// Moves each slab's cleaned entries down to follow those of the slab before.
void close_gaps(OwnedCsr& graph, const std::vector<int64_t>& slabs,
                const std::vector<int64_t>& row_ends) {
  int64_t from = 0, to = 0;
  for (size_t slab = 0; slab + 1 < slabs.size(); ++slab) {
    const int64_t next_from = graph.indptr[slabs[slab + 1]];
    const int64_t kept = row_ends[slabs[slab + 1] - 1] - from;
    if (to != from) {
      std::memmove(&graph.indices[to], &graph.indices[from], kept * sizeof(int32_t));
      if (graph.weights.data()) {
        std::memmove(&graph.weights[to], &graph.weights[from], kept * sizeof(double));
      }
    }
    for (int64_t row = slabs[slab]; row < slabs[slab + 1]; ++row) {
      graph.indptr[row + 1] = row_ends[row] - from + to;
    }
    to += kept;
    from = next_from;
  }
}

}  // namespace

Cleaning clean_rows(OwnedCsr& graph, int64_t first_row, const CleaningRules& rules, Team& team) {
  const auto slabs = split_rows(graph.indptr.data(), graph.nodes(), kEntriesPerTask);
  std::vector<Cleaning> found(slabs.size() - 1);
  std::vector<int64_t> row_ends(graph.nodes());
  team.for_each(found.size(), [&](int64_t slab) {
    SlabCleaner cleaner(graph, rules, slabs[slab]);
    for (int64_t row = slabs[slab]; row < slabs[slab + 1]; ++row) {
      row_ends[row] = cleaner.clean(row, first_row + row);
    }
    found[slab] = cleaner.found;
  });
  close_gaps(graph, slabs, row_ends);
  if (graph.view().entries() < kLeastFill * graph.indices.size()) {
    graph = copy_rows(graph.view(), team);
  }

  Cleaning total;
  for (const Cleaning& part : found) {
    total.repeats += part.repeats;
    total.loops += part.loops;
    if (!total.conflict) total.conflict = part.conflict;
  }
  return total;
}

}  // namespace gfnn
