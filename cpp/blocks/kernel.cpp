// Built with GFNN_BLOCKS set to the name of its table of loops.
//
// BLAS first copies its factors into a layout of its own, which takes longer than the product when
// a block has few columns. These loops read the factors where they lie.
#include "blocks/kernel.h"

#include "hop/row.h"

namespace gfnn {
namespace {

// A patch of the result stays in registers while its sums are taken: the register blocking of Goto
// and van de Geijn, "Anatomy of high-performance matrix multiplication" (2008). These sizes fill
// half of the registers.
constexpr int kPatchRows = kRegisterBytes / sizeof(double);
constexpr int kPatchColumns = kRegisterBytes == kLineBytes ? 16 : 8;

template <int Rows, int Columns>
GFNN_INLINE void multiply_patch(const DenseProduct& product, int row, int column) {
  using R = Row<double, Columns * sizeof(double)>;
  const double *a = product.a + row * product.a_row_stride, *b = product.b + column;
  R sums[Rows] = {};
  for (int k = 0; k < product.inner; ++k, a += product.a_inner_stride, b += product.b_stride) {
    // In `Rows` turns, this reaches each of the patch's rows once.
    __builtin_prefetch(a + product.ahead + k % Rows * product.a_row_stride);
    const R cells = R::load(b);
    for (int i = 0; i < Rows; ++i) sums[i].add(a[i * product.a_row_stride], cells);
  }
  for (int i = 0; i < Rows; ++i) {
    double* cells = product.c + (row + i) * product.c_stride + column;
    R result = sums[i].times(product.scale);
    if (product.keep != 0) result.add(product.keep, R::load(cells));
    result.store(cells);
  }
}

// Covers these rows from `column` on, with patches that halve in width as the columns run out.
template <int Rows, int Columns = kPatchColumns>
GFNN_INLINE void multiply_rows(const DenseProduct& product, int row, int column = 0) {
  for (; column + Columns <= product.columns; column += Columns) {
    multiply_patch<Rows, Columns>(product, row, column);
  }
  if constexpr (Columns > 1) multiply_rows<Rows, Columns / 2>(product, row, column);
}

void multiply_dense(const DenseProduct& shared) {
  const DenseProduct product = shared;  // A copy that no store can alias stays in registers.
  int row = 0;
  for (; row + kPatchRows <= product.rows; row += kPatchRows)
    multiply_rows<kPatchRows>(product, row);
  for (; row < product.rows; ++row) multiply_rows<1>(product, row);
}

constexpr int kWidestSparsePass = 4 * kSparseColumnStep;
constexpr int kRowsAhead = 16;

// One pass over the matrix's rows, for `Columns` columns from `column` on.
template <class T, int Columns>
void multiply_columns(const SparseProduct& shared, int column, int64_t begin, int64_t end) {
  using R = Row<T, Columns * sizeof(T)>;
  const SparseProduct product = shared;
  const T* values = static_cast<const T*>(product.values);
  const auto row_of = [column](Strided block, int64_t row) {
    return static_cast<T*>(block.cells) + column + row * block.stride;
  };
  for (int64_t row = begin; row < end; ++row) {
    const int64_t later = row + kRowsAhead;
    if (later < end && product.indptr[later + 1] > 0) {
      // Under a breadth-first numbering, only a row's last sources have not been read before.
      prefetch<sizeof(R)>(row_of(product.x, product.indices[product.indptr[later + 1] - 1]));
      prefetch<sizeof(R), kWrite>(row_of(product.out, later));
    }
    // Entries are taken in pairs, so that two sums grow at once.
    R sum = {}, other_sum = {};
    const auto source = [&](int64_t entry) {
      return R::load(row_of(product.x, product.indices[entry]));
    };
    int64_t entry = product.indptr[row];
    const int64_t last = product.indptr[row + 1] - 1;
    for (; entry < last; entry += 2) {
      sum.add(values[entry], source(entry));
      other_sum.add(values[entry + 1], source(entry + 1));
    }
    if (entry == last) sum.add(values[entry], source(entry));
    sum.add(other_sum);
    R result = sum.times(product.scale);
    for (int index = 0; index < product.addend_count; ++index) {
      const Addend& addend = product.addends[index];
      const R factors = R::load(static_cast<const T*>(addend.factors) + column);
      result.add(R::load(row_of(addend.block, row)).times(factors));
    }
    result.store(row_of(product.out, row));
  }
}

template <class T, int Columns = kWidestSparsePass>
void multiply_passes(const SparseProduct& product, int64_t begin, int64_t end, int column = 0) {
  for (; column + Columns <= product.columns; column += Columns) {
    multiply_columns<T, Columns>(product, column, begin, end);
  }
  if constexpr (Columns > kSparseColumnStep) {
    multiply_passes<T, Columns - kSparseColumnStep>(product, begin, end, column);
  }
}

void multiply_sparse(const SparseProduct& product, int64_t begin, int64_t end) {
  product.item_bytes == sizeof(float) ? multiply_passes<float>(product, begin, end)
                                      : multiply_passes<double>(product, begin, end);
}

}  // namespace

const BlockKernel GFNN_BLOCKS{multiply_dense, multiply_sparse};

}  // namespace gfnn
