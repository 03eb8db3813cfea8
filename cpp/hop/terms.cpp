#include "hop/terms.h"

#include <algorithm>
#include <cstring>

#include "hop/pruning.h"

namespace gfnn {

namespace {

// How many cache lines are asked for before they are needed. The processor itself runs a few dozen
// edges ahead, so hiding the wait for main memory takes far more than that. These 16 KB still fit
// any first-level cache. Where most sources are near, a shorter queue is faster.
constexpr int kLinesAheadOfMemory = kLongestLookahead, kLinesAheadOfCache = 64;
constexpr int kNearCaches = 4;  // Sources are near while they fill at most this many caches.

int lookahead_for(int64_t sources, int row_bytes, int64_t cache_bytes) {
  const int64_t bytes = sources * row_bytes;
  if (bytes <= cache_bytes) return 0;  // A prefetch would cost as much as the load.
  const int lines = bytes <= kNearCaches * cache_bytes ? kLinesAheadOfCache : kLinesAheadOfMemory;
  return lines / std::max(row_bytes / kLineBytes, 1);
}

}  // namespace

int padded_row_bytes(int bytes) {
  int size = sizeof(float);
  while (size < bytes && size < kWidestRowBytes) size += std::min(size, kLineBytes);
  return size;
}

// A hop reads one term while it writes the next over the term before. If it needs that one too, a
// tiled hop must gather its sums in a third panel.
int Terms::panel_count(bool tiled, bool keeps_previous) { return tiled && keeps_previous ? 3 : 2; }

Terms::Terms(const Operator& op, const PanelFormat& format, bool keeps_previous)
    : op_(op), format_(format) {
  const PlanShape& shape = op.plan->shape();
  for (int panel = 0; panel < panel_count(shape.tiled(), keeps_previous); ++panel) {
    panels_[panel] = Buffer<char>((panel == 0 ? shape.columns : shape.rows) * format.row_bytes);
  }
}

bool Terms::load(const Matrix& x, int64_t first_column, Team& team) {
  first_column_ = first_column;
  columns_ = std::min<int64_t>(format_.columns(), x.columns - first_column);
  row_bytes_ = padded_row_bytes(columns_ * format_.item_bytes);
  kernel_ = format_.factory(format_.item_bytes, row_bytes_, op_.plan->shape().weight_bytes > 0);
  current_ = panels_[0].data();
  other_ = panels_[1].data();
  return transfer(kernel_.pack, current_, x, op_.plan->source_positions(), op_.panel_scale, team);
}

void Terms::advance(const Step& step, const std::vector<Collector>& collectors, Wanted wanted,
                    Team& team) {
  run_hop(step, collectors, wanted, {other_, row_bytes_, nullptr, nullptr}, team);
  std::swap(current_, other_);
}

bool Terms::can_advance_into(const Matrix& out) const {
  const int item_bytes = format_.item_bytes;
  return !op_.diagonal && out.cell_bytes == item_bytes && out.column_stride == item_bytes &&
         columns_ * item_bytes == row_bytes_;
}

bool Terms::advance_into(const Step& step, const Matrix& out, Team& team) {
  char* first = out.data + first_column_ * out.column_stride;
  return run_hop(step, {}, Wanted{}, {first, out.row_stride, op_.plan->order(), nullptr}, team);
}

bool Terms::run_hop(const Step& step, const std::vector<Collector>& collectors, Wanted wanted,
                    Outlet outlet, Team& team) const {
  bool finite = true;
  outlet.finite = &finite;
  const PlanShape& shape = op_.plan->shape();
  const int64_t sources =
      shape.tiled() ? std::min<int64_t>(shape.zone_nodes, shape.columns) : shape.columns;
  const Hop hop{step.identity,
                step.slope,
                step.previous,
                op_.diagonal,
                op_.sum_scale,
                current_,
                other_,
                panels_[2].data() ? panels_[2].data() : other_,
                collectors.data(),
                static_cast<int>(collectors.size()),
                wanted,
                lookahead_for(sources, row_bytes_, format_.cache_bytes),
                outlet};
  shape.tiled() ? hop_in_tiles(hop, team) : hop_in_rows(hop, team);
  return finite;
}

void Terms::hop_in_rows(const Hop& hop, Team& team) const {
  const Plan& plan = *op_.plan;
  const auto& slabs = plan.slabs();
  team.for_each(slabs.size() - 1, [&](int64_t slab) {
    if (hop.wanted.distances) {
      hop_wanted_rows(kernel_, hop, plan, slabs[slab], slabs[slab + 1]);
    } else {
      kernel_.hop_rows(hop, plan.rows(), slabs[slab], slabs[slab + 1]);
    }
  });
}

// Each tile is a task, and they are handed out zone by zone, so that the threads share a zone in
// the cache. A tile waits only for the one before it in its own slab, which an earlier task has
// taken. The whole hop therefore needs one barrier. A slab's first tile clears its sums and the
// last one completes its rows, both while the slab is in cache.
void Terms::hop_in_tiles(const Hop& hop, Team& team) const {
  const Plan& plan = *op_.plan;
  const int64_t slabs = plan.slabs().size() - 1, zones = plan.shape().zones();
  std::vector<std::atomic<int64_t>> zones_done(slabs);
  team.for_each(zones * slabs, [&](int64_t task) {
    const int64_t zone = task / slabs, slab = task % slabs;
    const int64_t begin = plan.slabs()[slab], end = plan.slabs()[slab + 1];
    while (zones_done[slab] < zone) std::this_thread::yield();
    if (zone == 0) {
      std::memset(static_cast<char*>(hop.sums) + begin * row_bytes_, 0, (end - begin) * row_bytes_);
    }
    kernel_.add_tile(hop, plan.tile(zone, slab));
    if (zone == zones - 1) kernel_.hop_from_sums(hop, begin, end);
    ++zones_done[slab];
  });
}

bool Terms::store(char* panel, const Matrix& out, const int32_t* positions, Team& team) const {
  return transfer(kernel_.unpack, panel, out, positions, op_.diagonal ? op_.panel_scale : nullptr,
                  team);
}

bool Terms::transfer(decltype(Kernel::pack) move, char* panel, const Matrix& matrix,
                     const int32_t* positions, const double* scale, Team& team) const {
  const Transfer cells{matrix.data + first_column_ * matrix.column_stride,
                       matrix.row_stride,
                       matrix.column_stride,
                       columns_,
                       matrix.cell_bytes,
                       panel,
                       positions,
                       scale};
  std::atomic<bool> finite{true};
  team.for_ranges(matrix.rows, kPanelRowsPerTask, [&](int64_t begin, int64_t end) {
    if (!move(cells, begin, end)) finite = false;
  });
  return finite;
}

}  // namespace gfnn
