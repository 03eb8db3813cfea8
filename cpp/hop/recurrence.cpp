#include "hop/recurrence.h"

#include <algorithm>
#include <stdexcept>

namespace gfnn {

Polynomials::Polynomials(std::vector<Step> all_steps,
                         const std::vector<std::vector<double>>& coefficients)
    : steps(std::move(all_steps)) {
  for (const auto& row : coefficients) {
    if (row.size() != steps.size() + 1) {
      throw std::invalid_argument("a polynomial needs one more coefficient than there are steps");
    }
    size_t last = steps.size();
    while (last > 0 && row[last] == 0) --last;
    const auto is_zero = [](double coefficient) { return coefficient == 0; };
    if (row[last] == 1 && std::all_of(row.begin(), row.begin() + last, is_zero)) {
      outputs.push_back({row, last, /*is_collected=*/false});
    } else if (steps.empty()) {
      throw std::invalid_argument("terms are collected during a hop, so scaling needs a step");
    } else {
      outputs.push_back({row, std::max<size_t>(last, 1), /*is_collected=*/true});
    }
  }
}

bool Polynomials::is_one_product() const {
  const auto is_product = [](const Output& one) { return one.last_term == 1 && !one.is_collected; };
  return steps.size() == 1 && steps[0].identity == 0 &&
         std::all_of(outputs.begin(), outputs.end(), is_product);
}

bool Polynomials::needs_previous() const {
  return std::any_of(steps.begin(), steps.end(), [](Step step) { return step.previous != 0; });
}

Recurrence::Recurrence(const Operator& op, const Polynomials& polynomials,
                       const PanelFormat& format)
    : plan_(*op.plan),
      polynomials_(polynomials),
      format_(format),
      terms_(op, format, polynomials.needs_previous()) {
  for (const auto& output : polynomials.outputs) {
    collected_.push_back(output.is_collected ? Buffer<char>(nodes() * format.row_bytes)
                                             : Buffer<char>());
  }
}

int64_t Recurrence::bytes(const Polynomials& polynomials, int64_t nodes, int64_t sources,
                          bool tiled, int row_bytes) {
  int64_t panels = Terms::panel_count(tiled, polynomials.needs_previous());
  for (const auto& output : polynomials.outputs) {
    if (output.is_collected) ++panels;
  }
  return buffer_bytes(sources * row_bytes) + (panels - 1) * buffer_bytes(nodes * row_bytes);
}

bool Recurrence::apply(const Matrix& x, const std::vector<Matrix>& outputs, const Options& options,
                       Team& team) {
  const auto [rows, checks_finite, reports_progress, distances, radius] = options;
  // The panel row of each output row.
  const int32_t* positions = rows ? rows : plan_.positions();
  std::vector<int32_t> renumbered_rows;
  if (rows && plan_.positions()) {
    renumbered_rows.resize(outputs[0].rows);
    for (int64_t i = 0; i < outputs[0].rows; ++i) renumbered_rows[i] = plan_.positions()[rows[i]];
    positions = renumbered_rows.data();
  }

  const auto& steps = polynomials_.steps;
  for (int64_t first = 0; first < x.columns; first += format_.columns()) {
    if (!terms_.load(x, first, team) && checks_finite) return false;
    for (size_t term = 0; term <= steps.size(); ++term) {
      const size_t later_hops = steps.size() - term;
      const Wanted wanted{later_hops < radius ? distances : nullptr, static_cast<int>(later_hops)};
      if (term > 0 && !rows && outputs.size() == 1 && terms_.can_advance_into(outputs[0])) {
        if (!terms_.advance_into(steps[term - 1], outputs[0], team) && checks_finite) return false;
      } else {
        if (term > 0) terms_.advance(steps[term - 1], collectors(term), wanted, team);
        if (!store_complete(term, outputs, positions, team) && checks_finite) return false;
      }
      if (reports_progress) {
        const double share_of_panel = (term + 1.0) / (steps.size() + 1);
        team.progress = (first + terms_.columns() * share_of_panel) / x.columns;
      }
    }
  }
  return true;
}

// What the hop that makes `term` adds to each collected output. It has this term and the one before
// in registers, so collecting both on every odd hop halves the traffic to the outputs' panels.
std::vector<Collector> Recurrence::collectors(size_t term) const {
  std::vector<Collector> active;
  for (size_t index = 0; index < collected_.size(); ++index) {
    const auto& [coefficients, last_term, is_collected] = polynomials_.outputs[index];
    if (!is_collected || term > last_term) continue;
    char* panel = collected_[index].data();
    if (term % 2 == 1) {
      active.push_back(
          {panel, coefficients[term - 1], coefficients[term], /*overwrites=*/term == 1});
    } else if (term == last_term) {
      active.push_back({panel, 0, coefficients[term], /*overwrites=*/false});
    }
  }
  return active;
}

// Unpacks the outputs that this term completes, and returns whether they are finite.
bool Recurrence::store_complete(size_t term, const std::vector<Matrix>& outputs,
                                const int32_t* positions, Team& team) const {
  bool finite = true;
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Polynomials::Output& output = polynomials_.outputs[index];
    if (output.last_term != term) continue;
    char* panel = output.is_collected ? collected_[index].data() : terms_.current();
    finite &= terms_.store(panel, outputs[index], positions, team);
  }
  return finite;
}

bool apply_side_by_side(const std::vector<Recurrence*>& lanes, const Matrix& x,
                        const std::vector<Matrix>& outputs, const Recurrence::Options& options,
                        Team& team) {
  const int64_t width = lanes[0]->panel_columns(), lane_count = lanes.size();
  const int64_t rounds = (x.columns + width * lane_count - 1) / (width * lane_count);
  std::atomic<bool> finite = true;
  for (int64_t round = 0; round < rounds && finite; ++round) {
    team.for_each(lane_count, [&](int64_t lane) {
      // The panels of one round lie far apart, so that two threads seldom write to one cache line.
      const int64_t first = (lane * rounds + round) * width;
      if (first >= x.columns) return;
      const auto strip = [&](Matrix matrix) {
        matrix.data += first * matrix.column_stride;
        matrix.columns = std::min(width, matrix.columns - first);
        return matrix;
      };
      std::vector<Matrix> strips(outputs.size());
      std::transform(outputs.begin(), outputs.end(), strips.begin(), strip);
      Team alone(1, [](double) {});
      if (!lanes[lane]->apply(strip(x), strips, options, alone)) finite = false;
    });
    if (options.reports_progress) team.progress = (round + 1.0) / rounds;
  }
  return finite;
}

}  // namespace gfnn
