// Polynomials of an operator, applied to a matrix. They share the terms t[k] of terms.h:
//
//   output f = sum over k of coefficients[f][k] * t[k].
#pragma once

#include <vector>

#include "hop/terms.h"

namespace gfnn {

class Polynomials {
 public:
  // An output that is just one term is unpacked from that term. Any other is collected in a panel.
  struct Output {
    std::vector<double> coefficients;
    size_t last_term;  // The output is complete once this term exists.
    bool is_collected;
  };

  // Each polynomial has a coefficient for every term, which is one more than there are steps.
  Polynomials(std::vector<Step> steps, const std::vector<std::vector<double>>& coefficients);

  bool is_one_product() const;  // Whether every output is a multiple of M x.
  bool needs_previous() const;

  std::vector<Step> steps;
  std::vector<Output> outputs;
};

// It owns its panels, so one thread may use it at a time.
class Recurrence {
 public:
  // `polynomials` must outlive the recurrence.
  Recurrence(const Operator& op, const Polynomials& polynomials, const PanelFormat& format);
  // The memory that its panels take.
  static int64_t bytes(const Polynomials& polynomials, int64_t nodes, int64_t sources, bool tiled,
                       int row_bytes);

  struct Options {
    const int32_t* rows = nullptr;  // Output row i belongs to node rows[i], or else to node i.
    bool checks_finite = true;
    bool reports_progress = false;
    // Each panel row's distance in hops from the nearest of `rows`, where that is below `radius`. A
    // hop that is followed by k others is needed only within the distance k.
    const uint8_t* distances = nullptr;
    size_t radius = 0;
  };
  // An output may be x itself. With `checks_finite`, a value of x or of an output that is not
  // finite ends the work, and the result is false.
  bool apply(const Matrix& x, const std::vector<Matrix>& outputs, const Options& options,
             Team& team);

  int64_t nodes() const { return plan_.shape().rows; }
  int64_t sources() const { return plan_.shape().columns; }
  int panel_columns() const { return format_.columns(); }
  bool does_the_same_as(const Recurrence& other) const {
    return &plan_ == &other.plan_ && &polynomials_ == &other.polynomials_ &&
           panel_columns() == other.panel_columns();
  }
  size_t output_count() const { return polynomials_.outputs.size(); }

 private:
  std::vector<Collector> collectors(size_t term) const;
  bool store_complete(size_t term, const std::vector<Matrix>& outputs, const int32_t* positions,
                      Team& team) const;

  const Plan& plan_;
  const Polynomials& polynomials_;
  PanelFormat format_;
  Terms terms_;
  std::vector<Buffer<char>> collected_;  // A panel for each output that is collected.
};

// Does what `apply` does, with a thread for each of some equal recurrences. Each takes whole panels
// of its own, so no thread waits for another within a hop or reads what another has just written.
bool apply_side_by_side(const std::vector<Recurrence*>& lanes, const Matrix& x,
                        const std::vector<Matrix>& outputs, const Recurrence::Options& options,
                        Team& team);

}  // namespace gfnn
