// The inner loops, compiled once for each instruction set from kernel.cpp.
//
// A panel holds a few columns of the signal: one packed row for each node, in the plan's order.
// This header has no inline code, or the linker could hand an AVX copy to the baseline path.
#pragma once

#include <cstdint>

namespace gfnn {

// Adds `with_current` times a hop's input and `with_next` times its output to a panel.
struct Collector {
  void* panel;
  double with_current, with_next;
  bool overwrites;  // Whether the panel's old contents are dropped.
};

// The rows that a hop must compute: those whose distance is at most `furthest`.
struct Wanted {
  const uint8_t* distances;  // Null when all rows are wanted.
  int furthest;
};

// Where a rectangular hop writes: the panel `next`, or some columns of a matrix of the same type.
struct Outlet {
  char* data;
  int64_t row_stride;  // In bytes.
  const int32_t*
      order;     // The row here of each row of the plan, or null if they are numbered alike.
  bool* finite;  // Cleared if a value is not. Threads may share it.
};

// One hop. With A the plan's matrix, and products of vectors taken row by row,
//
//   next = (identity + slope * diagonal) * current + slope * sum_scale * (A current)
//          + previous * (what next held).
//
// A rectangular matrix has no diagonal, and its hop has only the term in A, which goes to `outlet`.
struct Hop {
  double identity, slope, previous;
  const double *diagonal, *sum_scale;
  const void* current;
  void* next;
  void* sums;  // A tiled plan gathers A current here. It is `next` unless that holds a term.
  const Collector* collectors;
  int collector_count;
  Wanted wanted;  // A tiled plan skips the others. A plan in rows is handed only these.
  int lookahead;  // An edge's source is prefetched this many edges early, or never if it is 0.
  Outlet outlet;
};

// The edges of a plan in rows. Here and in a tile, the weights have the panel's type.
struct Rows {
  const int64_t* indptr;
  const int32_t* indices;
  const void* weights;
  const int32_t* targets;  // The panel row of each row, or null if they are numbered alike.
  int64_t entries;         // Of all rows.
};

// Segments of one length. See plan.h for tiles and segments.
struct Run {
  int32_t length, segments;
};

// The edges of one tile. Rows and sources are numbered from the tile's first.
struct Tile {
  int64_t first_row, first_source;
  const Run* runs;
  int64_t run_count;
  const uint16_t* segment_rows;
  const uint16_t* sources;
  const void* weights;
};

// Prefetches read up to this many places past the end of a tile's `segment_rows` and `sources`.
constexpr int kSegmentLookahead = 64, kLongestLookahead = 256;

// Moves columns between a strided matrix and a panel. Matrix row i is panel row positions[i], or
// row i without positions. With `scale`, panel row p holds the matrix's row divided by scale[p].
struct Transfer {
  char* matrix;
  int64_t row_stride, column_stride;  // In bytes.
  int columns, cell_bytes;
  void* panel;
  const int32_t* positions;
  const double* scale;
};

// The products of two panels' cells, after `scale` has been multiplied back in.
struct Products {
  const void *left, *right;
  const double* scale;
};

// Each loop works on the rows from `begin` up to `end`.
struct Kernel {
  // Both return whether every value was finite.
  bool (*pack)(const Transfer&, int64_t begin, int64_t end);
  bool (*unpack)(const Transfer&, int64_t begin, int64_t end);
  // A plan in rows hops with the first. A tiled one adds every tile, then hops from the sums.
  void (*hop_rows)(const Hop&, const Rows&, int64_t begin, int64_t end);
  void (*add_tile)(const Hop&, const Tile&);
  void (*hop_from_sums)(const Hop&, int64_t begin, int64_t end);
  // Adds the sum of row p's products to totals[order[p]], or to totals[p] without an order.
  void (*add_row_dots)(const Products&, const int32_t* order, int64_t begin, int64_t end,
                       double* totals);
  // Adds the sum of each column's products to its total.
  void (*add_column_dots)(const Products&, int64_t begin, int64_t end, double* totals);
};

// A panel row is a power of two up to a cache line, or whole lines up to kWidestRowBytes.
constexpr int kLineBytes = 64, kWidestRowBytes = 256;

using KernelFactory = Kernel(int item_bytes, int row_bytes, bool weighted);
KernelFactory baseline_kernel, avx2_kernel, avx512_kernel;

}  // namespace gfnn
