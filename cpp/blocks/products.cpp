#include "blocks/products.h"

#include <algorithm>

#include "graph/csr.h"

namespace gfnn {
namespace {

// A slice of this many rows stays in cache while all its columns are read.
constexpr int kSliceRows = 32;
constexpr int kRowsPerTask = 1024;
// Each group of slices has a partial sum of its own. These bound their number and their memory.
constexpr int64_t kMostGroups = 256, kMostPartialCells = 1 << 21;
constexpr int64_t kSparseEntriesPerTask = 1 << 14;

}  // namespace

void Blocks::multiply(View a, Transposed transposed, View b, View c, double scale,
                      double keep) const {
  const bool turned = transposed == Transposed::kYes;
  kernel_.multiply_dense({c.rows, b.rows, c.columns, a.data, b.data, c.data, turned ? 1 : a.stride,
                          turned ? a.stride : 1, b.stride, c.stride, scale, keep,
                          int64_t{kSliceRows} * a.stride});
}

Dense Blocks::cross(View a, View b) const {
  return sum_over_rows(a.rows, a.columns, b.columns, [&](int64_t row, int rows, View total) {
    multiply(a.part(row, 0, rows, a.columns), Transposed::kYes, b.part(row, 0, rows, b.columns),
             total, /*scale=*/1, /*keep=*/1);
  });
}

void Blocks::combine(View a, View combinations, View out, double keep) const {
  team.for_ranges(a.rows, kRowsPerTask, [&](int64_t begin, int64_t end) {
    Dense combined(kSliceRows, out.columns);
    for (int64_t row = begin; row < end; row += kSliceRows) {
      const int rows = std::min<int64_t>(kSliceRows, end - row);
      const View place = out.part(row, 0, rows, out.columns);
      const View result = keep == 0 ? combined.part(0, 0, rows, out.columns) : place;
      multiply(a.part(row, 0, rows, a.columns), Transposed::kNo, combinations, result, 1, keep);
      if (keep == 0) copy(result, place);
    }
  });
}

void Blocks::multiply(const SparseProduct& product, int64_t rows) const {
  const auto slabs = split_rows(product.indptr, rows, kSparseEntriesPerTask);
  team.for_each(slabs.size() - 1, [&](int64_t slab) {
    kernel_.multiply_sparse(product, slabs[slab], slabs[slab + 1]);
  });
}

Dense Blocks::sum_over_rows(int64_t rows, int height, int width,
                            const std::function<void(int64_t, int, View)>& add) const {
  const int64_t cells = std::max<int64_t>(int64_t{height} * width, 1);
  const int64_t most_groups = std::clamp<int64_t>(kMostPartialCells / cells, 1, kMostGroups);
  const int64_t group_rows = (rows / kRowsPerTask / most_groups + 1) * kRowsPerTask;
  const int groups = (rows + group_rows - 1) / group_rows;
  Dense partial(groups * height, width), total(height, width);
  team.for_ranges(rows, group_rows, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row += kSliceRows) {
      add(row, std::min<int64_t>(kSliceRows, end - row),
          partial.part(begin / group_rows * height, 0, height, width));
    }
  });
  for (size_t first = 0; first < partial.cells.size(); first += cells) {
    for (int64_t cell = 0; cell < cells; ++cell) total.cells[cell] += partial.cells[first + cell];
  }
  return total;
}

}  // namespace gfnn
