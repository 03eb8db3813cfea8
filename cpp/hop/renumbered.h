// A matrix read in a plan's numbering, which is how both kinds of plan are built.
#pragma once

#include "graph/csr.h"
#include "hop/kernel.h"

namespace gfnn {

struct Renumbered {
  const Csr& graph;
  const double* row_sums;
  // The node of each row, and the new number of each source. Both are null if nothing moves.
  const int32_t *order, *positions;
  const int64_t* indptr;  // Of the renumbered rows.

  int64_t node(int64_t row) const { return order ? order[row] : row; }

  // Writes the row's sources, renumbered, from `out` on.
  void copy_sources(int64_t row, int32_t* out) const {
    if (order) prefetch_later_rows(row);
    const int32_t* sources = graph.indices + graph.indptr[node(row)];
    const int64_t count = indptr[row + 1] - indptr[row];
    for (int64_t i = 0; i < count; ++i) out[i] = positions ? positions[sources[i]] : sources[i];
  }

  // Stores each of the row's weights, as its share of the row's sum, at weights[place(edge)].
  template <class Place>
  void store_shares(int64_t row, char* weights, int weight_bytes, Place place) const {
    const double* given = graph.weights + graph.indptr[node(row)];
    const double sum = row_sums[node(row)];
    const auto store = [&](auto* shares) {
      const int64_t count = indptr[row + 1] - indptr[row];
      for (int64_t edge = 0; edge < count; ++edge) shares[place(edge)] = given[edge] / sum;
    };
    if (weight_bytes == sizeof(float)) {
      store(reinterpret_cast<float*>(weights));
    } else {
      store(reinterpret_cast<double*>(weights));
    }
  }

 private:
  // Renumbered rows lie all over the matrix. A row's start is fetched first, and its sources later.
  void prefetch_later_rows(int64_t row) const {
    constexpr int kStartLookahead = 8, kSourcesLookahead = 3, kLines = 4;
    if (row + kStartLookahead >= graph.rows) return;
    __builtin_prefetch(graph.indptr + order[row + kStartLookahead]);
    const int32_t* later = graph.indices + graph.indptr[order[row + kSourcesLookahead]];
    for (int line = 0; line < kLines; ++line) {
      __builtin_prefetch(reinterpret_cast<const char*>(later) + line * kLineBytes);
    }
  }
};

}  // namespace gfnn
