// The terms of a three-term recurrence in an operator M, for one panel of columns at a time:
//
//   t[0] = x,   t[k + 1] = (identity + slope * M) t[k] + previous * t[k - 1].
//
// All hops run on a panel before the next is packed, so the signal is read once however long the
// recurrence is. recurrence.h sums the terms, and dots.h multiplies them.
#pragma once

#include <vector>

#include "hop/plan.h"

namespace gfnn {

// M = S (diag(diagonal) + diag(sum_scale) A) S^-1, with A the plan's square matrix and
// S = diag(panel_scale). Panels hold S^-1 t, so S is applied only on the way in and out, and a hop
// never scales its sources. The vectors are in the plan's order.
//
// Without a diagonal, M = diag(sum_scale) A S^-1, and A may be rectangular. Its rows are then other
// nodes than its columns, so a recurrence has just one step, and S is applied only on the way in.
struct Operator {
  const Plan* plan;
  const double *diagonal, *sum_scale;
  const double* panel_scale;  // Null when all are 1.
};

struct Step {
  double identity, slope, previous;
};

// A dense matrix of float16, float32 or float64.
struct Matrix {
  char* data;
  int64_t rows, columns, row_stride, column_stride;  // Strides are in bytes.
  int cell_bytes;
};

struct PanelFormat {
  KernelFactory* factory;
  int item_bytes;
  int row_bytes;        // Of the widest panel. The last one of a matrix may be narrower.
  int64_t cache_bytes;  // Of one core's own cache.

  int columns() const { return row_bytes / item_bytes; }
};

// The smallest panel row that the kernel has for this many bytes.
int padded_row_bytes(int bytes);

class Terms {
 public:
  // With `keeps_previous`, the term before the current one is held too.
  Terms(const Operator& op, const PanelFormat& format, bool keeps_previous);
  static int panel_count(bool tiled, bool keeps_previous);

  // Starts anew from the panel of x that begins at this column. Returns whether it is finite.
  bool load(const Matrix& x, int64_t first_column, Team& team);
  // The rows that are not wanted are left with any value.
  void advance(const Step& step, const std::vector<Collector>& collectors, Wanted wanted,
               Team& team);
  // Whether `advance_into` can write the loaded columns of this matrix as they lie.
  bool can_advance_into(const Matrix& out) const;
  // Takes a rectangular operator's step and stores it, with no panel between. Returns whether every
  // value was finite.
  bool advance_into(const Step& step, const Matrix& out, Team& team);
  // Writes a panel to the loaded columns of `out`, whose row i is panel row positions[i], or row i
  // without positions. Returns whether every value was finite.
  bool store(char* panel, const Matrix& out, const int32_t* positions, Team& team) const;

  char* current() const { return current_; }
  char* previous() const { return other_; }
  int columns() const { return columns_; }  // Of the loaded panel.
  const Kernel& kernel() const { return kernel_; }

 private:
  // Returns false if a value that went to the outlet is not finite.
  bool run_hop(const Step& step, const std::vector<Collector>& collectors, Wanted wanted,
               Outlet outlet, Team& team) const;
  void hop_in_rows(const Hop& hop, Team& team) const;
  void hop_in_tiles(const Hop& hop, Team& team) const;
  bool transfer(decltype(Kernel::pack) move, char* panel, const Matrix& matrix,
                const int32_t* positions, const double* scale, Team& team) const;

  Operator op_;
  PanelFormat format_;
  Buffer<char> panels_[3];
  // Of the loaded panel.
  Kernel kernel_{};
  int64_t first_column_ = 0;
  int columns_ = 0, row_bytes_ = 0;
  char *current_ = nullptr, *other_ = nullptr;
};

// A pass over a panel gives each task this many rows.
constexpr int64_t kPanelRowsPerTask = 2048;

}  // namespace gfnn
