#include "hop/dots.h"

namespace gfnn {
namespace {

// Each task sums its own rows, and the tasks' sums are added in order, so threads change no bit.
void add_column_dots(const Terms& terms, const Products& products, int64_t nodes, double* totals,
                     Team& team) {
  constexpr int kMostColumns = kWidestRowBytes / sizeof(float);
  const int64_t tasks = (nodes + kPanelRowsPerTask - 1) / kPanelRowsPerTask;
  std::vector<double> sums(tasks * kMostColumns);
  team.for_ranges(nodes, kPanelRowsPerTask, [&](int64_t begin, int64_t end) {
    double* own_sums = &sums[begin / kPanelRowsPerTask * kMostColumns];
    terms.kernel().add_column_dots(products, begin, end, own_sums);
  });
  for (int64_t task = 0; task < tasks; ++task) {
    for (int column = 0; column < terms.columns(); ++column) {
      totals[column] += sums[task * kMostColumns + column];
    }
  }
}

}  // namespace

bool add_dots(const Operator& op, const PanelFormat& format, const std::vector<Step>& steps,
              const Matrix& x, const std::vector<int64_t>& orders, DotsOf which, double* totals,
              Team& team) {
  Terms terms(op, format, /*keeps_previous=*/true);
  for (int64_t first = 0; first < x.columns; first += format.columns()) {
    if (!terms.load(x, first, team)) return false;
    int64_t hops = 0;
    for (size_t index = 0; index < orders.size(); ++index) {
      while (2 * hops < orders[index]) terms.advance(steps[hops++], {}, Wanted{}, team);
      const char* earlier = orders[index] % 2 == 1 ? terms.previous() : terms.current();
      const Products products{earlier, terms.current(), op.panel_scale};
      if (which == DotsOf::kColumns) {
        add_column_dots(terms, products, x.rows, totals + index * x.columns + first, team);
      } else {
        double* row_totals = totals + index * x.rows;
        team.for_ranges(x.rows, kPanelRowsPerTask, [&](int64_t begin, int64_t end) {
          terms.kernel().add_row_dots(products, op.plan->order(), begin, end, row_totals);
        });
      }
      team.progress = (first + terms.columns() * (index + 1.0) / orders.size()) / x.columns;
    }
  }
  return true;
}

}  // namespace gfnn
