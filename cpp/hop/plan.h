// A matrix's edges, laid out for the kernel. A plan never changes, so threads may share it.
//
// The rows are cut into slabs, which threads share out. A plan in rows gathers all of a row's
// sources in one go. A tiled plan also cuts the sources into zones whose panel rows fit the cache,
// and visits one zone at a time. This is CSR segmenting (Zhang, Kiriansky, Mendis, Amarasinghe and
// Zaharia, "Making Caches Work for Graph Analytics", 2017).
//
//   tile      the edges from one zone into one slab
//   segment   one row's edges within a tile
//   run       a tile's segments of one length, which lie together so that branches are predictable
//
// Weights are stored as shares of their row's sum, which fit float32 whatever their scale.
#pragma once

#include <vector>

#include "graph/csr.h"
#include "hop/kernel.h"
#include "hop/renumbered.h"

namespace gfnn {

struct PlanShape {
  int64_t rows, columns, entries;
  int weight_bytes;  // Of one stored weight: 4, 8, or 0 for an unweighted matrix.
  bool renumbered;
  int zone_nodes;  // 0 for a plan in rows.

  bool tiled() const { return zone_nodes > 0; }
  int64_t zones() const { return tiled() ? (columns + zone_nodes - 1) / zone_nodes : 0; }
};

constexpr int kMostZoneNodes = 1 << 16;  // A tile numbers its sources in 16 bits.

// Where a tile starts in each array of a tiled plan.
struct TileOffsets {
  int64_t first_run, run_count, first_segment, first_entry;
};

// Flat arrays that refer to each other by offsets. One that a plan does not need stays empty.
struct PlanArrays {
  std::vector<int64_t> slabs;  // Slab i has the rows from slabs[i] up to slabs[i + 1].
  Buffer<char> weights;
  // Of a renumbered plan.
  Buffer<int32_t> positions;  // The panel row of each node.
  Buffer<int64_t> indptr;
  Buffer<int32_t> indices;  // Unless it is tiled.
  // Of a tiled plan.
  std::vector<TileOffsets> tiles;  // By zone, then by slab.
  Buffer<Run> runs;
  Buffer<uint16_t> segment_rows, sources;
};

// Writes the sources and the weights of the rows from `begin` up to `end`, as a plan in rows keeps
// them, from the start of each array that is not null.
void lay_rows(const Renumbered& matrix, int64_t begin, int64_t end, int32_t* sources, char* shares,
              int share_bytes, Team& team);

class Plan {
 public:
  // Panel row p is node order[p], or node p when `order` is null. Where the columns are other nodes
  // than the rows, `source_positions` has the panel row of each. The plan may point into these
  // arrays and `graph`, which must outlive it.
  Plan(const Csr& graph, const double* row_sums, const int32_t* order,
       const int32_t* source_positions, PlanShape shape, Team& team);
  // A plan in rows on arrays that were laid out earlier, such as those of a mapped file. They must
  // outlive it. `order` and `positions` are null unless it is renumbered.
  Plan(const Rows& rows, const int32_t* order, const int32_t* positions, PlanShape shape);

  // An upper bound on the memory that a plan takes while it is built and used. Each thread that
  // builds tiles also holds one slab's sources and counts, which is about a megabyte.
  static int64_t bytes(const PlanShape& shape);

  const PlanShape& shape() const { return shape_; }
  const std::vector<int64_t>& slabs() const { return arrays_.slabs; }
  const int32_t* order() const { return order_; }
  const int32_t* positions() const { return positions_; }
  const int32_t* source_positions() const {
    return source_positions_ ? source_positions_ : positions_;
  }
  const Rows& rows() const { return rows_; }
  Tile tile(int64_t zone, int64_t slab) const;

 private:
  Rows rows_;  // A tiled plan has only the indptr.
  const int32_t *order_, *positions_ = nullptr, *source_positions_ = nullptr;
  PlanShape shape_;
  PlanArrays arrays_;
};

}  // namespace gfnn
