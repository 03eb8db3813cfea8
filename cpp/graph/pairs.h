// From a list of pairs of nodes to sorted rows.
#pragma once

#include "graph/csr.h"

namespace gfnn {

struct Pairs {
  int64_t nodes, count;
  const int32_t *sources, *targets;
  const double* weights;  // Null when all are 1.
  bool mirror;            // Whether a pair that is no loop also enters its target's row.
  // Only the entries of these rows are kept. The result's rows count from the first of them.
  int64_t first_row, rows;
};

struct GroupedPairs {
  OwnedCsr graph;   // Its rows are sorted, and still hold their repeats.
  int64_t one_way;  // Edges that were listed in one direction only, and mirrored.
};

GroupedPairs group_pairs(const Pairs& pairs, Team& team);

// Room for pairs, with a stretch for each range of rows. Range i has the rows from first_rows[i] up
// to first_rows[i + 1], and its next pair goes to next_places[i].
struct Shelves {
  int64_t ranges, capacity;
  const int64_t* first_rows;
  int64_t* next_places;
  int32_t *sources, *targets;
  double* weights;
};

// Copies each pair to the range of its source and, if that is another, to the range of its target.
void shelve_pairs(const Pairs& pairs, const Shelves& shelves);

}  // namespace gfnn
