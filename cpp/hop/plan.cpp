#include "hop/plan.h"

#include <numeric>

#include "hop/tiling.h"

namespace gfnn {
namespace {

constexpr int64_t kSlabEntries = 1 << 14;  // Small enough for threads to finish a hop together.
constexpr int64_t kNodesPerTask = 1 << 14;

void renumber(const Csr& graph, const int32_t* order, PlanArrays& plan, Team& team) {
  plan.positions = Buffer<int32_t>(graph.rows);
  plan.indptr = Buffer<int64_t>(graph.rows + 1);
  plan.indptr[0] = 0;
  team.for_ranges(graph.rows, kNodesPerTask, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      plan.positions[order[row]] = row;
      plan.indptr[row + 1] = graph.length(order[row]);
    }
  });
  std::partial_sum(plan.indptr.data(), plan.indptr.data() + graph.rows + 1, plan.indptr.data());
}

}  // namespace

void lay_rows(const Renumbered& matrix, int64_t begin, int64_t end, int32_t* sources, char* shares,
              int share_bytes, Team& team) {
  if (!sources && !shares) return;
  const auto slabs = split_rows(matrix.indptr + begin, end - begin, kSlabEntries);
  team.for_each(slabs.size() - 1, [&](int64_t slab) {
    for (int64_t row = begin + slabs[slab]; row < begin + slabs[slab + 1]; ++row) {
      const int64_t first = matrix.indptr[row] - matrix.indptr[begin];
      if (sources) matrix.copy_sources(row, sources + first);
      const auto place = [first](int64_t edge) { return first + edge; };
      if (shares) matrix.store_shares(row, shares, share_bytes, place);
    }
  });
}

Plan::Plan(const Csr& graph, const double* row_sums, const int32_t* order,
           const int32_t* source_positions, PlanShape shape, Team& team)
    : rows_{graph.indptr, graph.indices, nullptr, nullptr, shape.entries},
      order_(order),
      source_positions_(source_positions),
      shape_(shape) {
  if (shape.renumbered) {
    renumber(graph, order, arrays_, team);
    positions_ = arrays_.positions.data();
    rows_.indptr = arrays_.indptr.data();
  }
  if (shape.weight_bytes) arrays_.weights = Buffer<char>(shape.entries * shape.weight_bytes);
  const Renumbered matrix{graph, row_sums, order, this->source_positions(), rows_.indptr};
  if (shape.tiled()) {
    lay_tiles(matrix, shape, arrays_, team);
    return;
  }
  // An unweighted matrix that keeps its numbering is used as it stands.
  arrays_.slabs = split_rows(rows_.indptr, shape.rows, kSlabEntries);
  if (shape.renumbered) {
    arrays_.indices = Buffer<int32_t>(shape.entries);
    rows_.indices = arrays_.indices.data();
  }
  rows_.weights = arrays_.weights.data();
  lay_rows(matrix, 0, shape.rows, arrays_.indices.data(), arrays_.weights.data(),
           shape.weight_bytes, team);
}

Plan::Plan(const Rows& rows, const int32_t* order, const int32_t* positions, PlanShape shape)
    : rows_(rows), order_(order), positions_(positions), shape_(shape) {
  arrays_.slabs = split_rows(rows.indptr, shape.rows, kSlabEntries);
}

int64_t Plan::bytes(const PlanShape& shape) {
  int64_t total = 0;
  if (shape.weight_bytes) total += buffer_bytes(shape.entries * shape.weight_bytes);
  if (shape.renumbered) {
    total += buffer_bytes(shape.rows * sizeof(int32_t));
    total += buffer_bytes((shape.rows + 1) * sizeof(int64_t));
  }
  if (shape.tiled()) return total + tile_bytes(shape);
  return total + (shape.renumbered ? buffer_bytes(shape.entries * sizeof(int32_t)) : 0);
}

Tile Plan::tile(int64_t zone, int64_t slab) const {
  const TileOffsets& at = arrays_.tiles[zone * (arrays_.slabs.size() - 1) + slab];
  return {arrays_.slabs[slab],
          zone * shape_.zone_nodes,
          arrays_.runs.data() + at.first_run,
          at.run_count,
          arrays_.segment_rows.data() + at.first_segment,
          arrays_.sources.data() + at.first_entry,
          arrays_.weights.data() + at.first_entry * shape_.weight_bytes};
}

}  // namespace gfnn
