#include "hop/terms.h"

#include <algorithm>
#include <cstring>

#include "hop/pruning.h"

namespace gfnn {

int padded_row_bytes(int bytes) {
  int size = sizeof(float);
  while (size < bytes && size < kWidestRowBytes) size += std::min(size, kLineBytes);
  return size;
}

// A hop in rows reads one term while it writes the next. A tiled hop has all its sums before it
// writes, so it may overwrite the term that it read.
int Terms::panel_count(bool tiled, bool keeps_previous) { return tiled && keeps_previous ? 3 : 2; }

Terms::Terms(const Operator& op, const PanelFormat& format, bool keeps_previous)
    : op_(op), format_(format) {
  const PlanShape& shape = op.plan->shape();
  const int64_t panel_bytes = shape.columns * format.row_bytes;
  panels_[0] = Buffer<char>(panel_bytes);
  if (!shape.tiled() || keeps_previous) panels_[1] = Buffer<char>(panel_bytes);
  if (shape.tiled()) sums_ = Buffer<char>(panel_bytes);
}

bool Terms::load(const Matrix& x, int64_t first_column, Team& team) {
  if (sums_.data() && !sums_are_zero_) {
    team.for_ranges(sums_.size(), kHugePageBytes, [&](int64_t begin, int64_t end) {
      std::memset(&sums_[begin], 0, end - begin);
    });
    sums_are_zero_ = true;
  }
  first_column_ = first_column;
  columns_ = std::min<int64_t>(format_.columns(), x.columns - first_column);
  kernel_ = format_.factory(format_.item_bytes, padded_row_bytes(columns_ * format_.item_bytes),
                            op_.plan->shape().weight_bytes > 0);
  current_ = panels_[0].data();
  other_ = panels_[1].data() ? panels_[1].data() : current_;
  return transfer(kernel_.pack, current_, x, op_.plan->positions(), team);
}

void Terms::advance(const Step& step, const std::vector<Collector>& collectors, Wanted wanted,
                    Team& team) {
  const Plan& plan = *op_.plan;
  const auto& slabs = plan.slabs();
  const Hop hop{step.identity,
                step.slope,
                step.previous,
                op_.diagonal,
                op_.sum_scale,
                current_,
                other_,
                sums_.data(),
                collectors.data(),
                static_cast<int>(collectors.size()),
                wanted};
  if (plan.shape().tiled()) {
    sums_are_zero_ = false;  // Ctrl-C may stop the hop half way.
    for (int64_t zone = 0; zone < plan.shape().zones(); ++zone) {
      team.for_each(slabs.size() - 1,
                    [&](int64_t slab) { kernel_.add_tile(hop, plan.tile(zone, slab)); });
    }
    team.for_ranges(plan.shape().rows, kPanelRowsPerTask,
                    [&](int64_t begin, int64_t end) { kernel_.hop_from_sums(hop, begin, end); });
    sums_are_zero_ = true;
  } else {
    team.for_each(slabs.size() - 1, [&](int64_t slab) {
      if (wanted.distances) {
        hop_wanted_rows(kernel_, hop, plan, slabs[slab], slabs[slab + 1]);
      } else {
        kernel_.hop_rows(hop, plan.rows(), slabs[slab], slabs[slab + 1]);
      }
    });
  }
  std::swap(current_, other_);
}

bool Terms::store(char* panel, const Matrix& out, const int32_t* positions, Team& team) const {
  return transfer(kernel_.unpack, panel, out, positions, team);
}

bool Terms::transfer(decltype(Kernel::pack) move, char* panel, const Matrix& matrix,
                     const int32_t* positions, Team& team) const {
  const Transfer cells{matrix.data + first_column_ * matrix.column_stride,
                       matrix.row_stride,
                       matrix.column_stride,
                       columns_,
                       matrix.cell_bytes,
                       panel,
                       positions,
                       op_.panel_scale};
  std::atomic<bool> finite{true};
  team.for_ranges(matrix.rows, kPanelRowsPerTask, [&](int64_t begin, int64_t end) {
    if (!move(cells, begin, end)) finite = false;
  });
  return finite;
}

}  // namespace gfnn
