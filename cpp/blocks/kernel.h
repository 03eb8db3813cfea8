// Products with tall blocks of columns, compiled once for each instruction set from kernel.cpp.
// Like hop/kernel.h, this header has no inline code.
#pragma once

#include <cstdint>

namespace gfnn {

// c = scale * a b + keep * c, where a is rows x inner. Strides count cells. `a` has two of them, so
// that it may be a transpose.
struct DenseProduct {
  int rows, inner, columns;
  const double *a, *b;
  double* c;
  int64_t a_row_stride, a_inner_stride, b_stride, c_stride;
  double scale, keep;
  int64_t ahead;  // The cells of `a` that lie this far ahead are prefetched, for a later product.
};

// Rows of float32 or float64 cells, `stride` cells apart.
struct Strided {
  void* cells;
  int64_t stride;
};

// A block whose columns are each multiplied by a factor of their own.
struct Addend {
  Strided block;
  const void* factors;
};

// out = scale * M x + the addends, for a CSR matrix M. All numbers have one type. `out` may be an
// addend, but not x.
struct SparseProduct {
  const int64_t* indptr;
  const int32_t* indices;
  const void* values;
  int item_bytes, columns;
  double scale;
  Strided x, out;
  const Addend* addends;
  int addend_count;
};

constexpr int kSparseColumnStep = 8;  // A sparse product's columns are a multiple of this.

struct BlockKernel {
  void (*multiply_dense)(const DenseProduct&);
  void (*multiply_sparse)(const SparseProduct&, int64_t first_row, int64_t end_row);
};

extern const BlockKernel baseline_blocks, avx2_blocks, avx512_blocks;

}  // namespace gfnn
