// Products with tall blocks, shared among threads. Work is split into fixed groups of rows and
// summed in a fixed order, so the thread count changes no bit.
#pragma once

#include "blocks/dense.h"
#include "blocks/kernel.h"
#include "support/team.h"

namespace gfnn {

enum class Transposed { kNo, kYes };

class Blocks {
 public:
  Blocks(const BlockKernel& kernel, Team& team) : team(team), kernel_(kernel) {}

  // c = scale * a b + keep * c on the calling thread, with a transposed on request.
  void multiply(View a, Transposed transposed, View b, View c, double scale = 1,
                double keep = 0) const;
  // The products of the columns of a with those of b.
  Dense cross(View a, View b) const;
  // out = a * combinations + keep * out. Where keep is 0, `out` may share its rows with a.
  void combine(View a, View combinations, View out, double keep = 0) const;
  void multiply(const SparseProduct& product, int64_t rows) const;

  // Calls add(first row, row count, total) on every slice of the rows, and returns the total.
  Dense sum_over_rows(int64_t rows, int height, int width,
                      const std::function<void(int64_t, int, View)>& add) const;

  Team& team;

 private:
  const BlockKernel& kernel_;
};

}  // namespace gfnn
