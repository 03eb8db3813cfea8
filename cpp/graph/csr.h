// A sparse matrix in compressed sparse rows (CSR). An entry is one stored value, so an undirected
// edge has two. In a graph's canonical adjacency the rows rise strictly and the weights are
// positive. Callers have checked that indices are in range and that weights are finite.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "support/buffer.h"
#include "support/team.h"

namespace gfnn {

struct Csr {
  int64_t rows, columns;
  const int64_t* indptr;
  const int32_t* indices;
  const double* weights;  // Null when all are 1.

  int64_t entries() const { return indptr[rows]; }
  int64_t length(int64_t row) const { return indptr[row + 1] - indptr[row]; }
};

// A square matrix that owns its arrays.
struct OwnedCsr {
  OwnedCsr(int64_t nodes, int64_t entries, bool weighted)
      : indptr(nodes + 1),
        indices(entries),
        weights(weighted ? Buffer<double>(entries) : Buffer<double>()) {}

  int64_t nodes() const { return indptr.size() - 1; }
  Csr view() const { return {nodes(), nodes(), indptr.data(), indices.data(), weights.data()}; }

  Buffer<int64_t> indptr;
  Buffer<int32_t> indices;
  Buffer<double> weights;
};

using Cell = std::pair<int64_t, int64_t>;  // A row and a column.

// A pass over a graph gives each task this many entries, which is about a millisecond's work.
constexpr int64_t kEntriesPerTask = 1 << 17;

// Cuts the rows into slabs of about `entries` entries and at most `most_rows` rows. Slab i has the
// rows from result[i] up to result[i + 1].
std::vector<int64_t> split_rows(const int64_t* indptr, int64_t rows, int64_t entries,
                                int64_t most_rows = INT64_MAX);

OwnedCsr copy_rows(const Csr& graph, Team& team);
int64_t count_loops(const Csr& graph);

struct DegreeSummary {
  double least, greatest, total;  // Over the rows that have entries; 1, 1 and 0 if none has.
  int64_t empty_rows;
};
// Fills `degrees` with the row sums.
DegreeSummary sum_rows(const Csr& graph, double* degrees, Team& team);

}  // namespace gfnn
