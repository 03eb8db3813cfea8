// From rows as they were given to canonical ones: sorted, without repeats and without zeros.
#pragma once

#include <optional>

#include "graph/csr.h"

namespace gfnn {

// What becomes of the weights of an entry that is listed more than once.
enum class Merge { kRefuse, kSum, kMax, kMean };

struct CleaningRules {
  bool keep_loops;
  Merge merge;
  double rounding;  // Weights this close, relative to their size, are equal for Merge::kRefuse.
};

struct Cleaning {
  int64_t repeats = 0;  // Counted on one triangle, so that each undirected edge counts once.
  int64_t loops = 0;
  std::optional<Cell> conflict;  // The first entry whose weights differ under Merge::kRefuse.
};

// Cleans the graph in place. Its rows are those of a larger matrix from `first_row` on.
Cleaning clean_rows(OwnedCsr& graph, int64_t first_row, const CleaningRules& rules, Team& team);

}  // namespace gfnn
