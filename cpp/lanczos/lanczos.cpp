#include "lanczos/lanczos.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "support/random.h"

namespace gfnn {
namespace {

// A Ritz value less than this above the floor cannot be told from the unwanted values, which
// reach the floor. The figure is tuned.
constexpr double kLeastHeight = 1e-2;
// A wanted value that is not clear of the floor by this restart is taken to stay there. Tuned.
constexpr int kRestartsToClearFloor = 3;
// A restart keeps the wanted Ritz vectors and fills one part in this many of the other room with
// the next best. Keeping more speeds convergence but leaves fewer steps between restarts. Tuned.
constexpr int kPartsOfSpareRoom = 3;
// Diagonalising T costs about as much as this many times size^3 products in a step.
constexpr double kCheckCost = 8;

struct RitzPairs {
  std::vector<double> values;     // Falling.
  Dense vectors;                  // A column s for each value.
  std::vector<double> residuals;  // |C s| for each value.
};

void multiply_block(Recurrence& recurrence, View block, Team& team) {
  const Matrix matrix{reinterpret_cast<char*>(block.data),    block.rows,     block.columns,
                      block.stride * int64_t{sizeof(double)}, sizeof(double), sizeof(double)};
  if (!recurrence.apply(matrix, {matrix}, {}, team)) {
    throw std::overflow_error("the Lanczos iteration overflowed");
  }
}

// The length of the longest column that the block had before it was appended.
double longest_column(const Basis::Factors& factors) {
  double longest = 0;
  for (int column = 0; column < factors.overlap.columns; ++column) {
    const auto length = [column](View part) { return norm(part.part(0, column, part.rows, 1)); };
    longest = std::max(longest, std::hypot(length(factors.overlap), length(factors.remainder)));
  }
  return longest;
}

// The invariant of lanczos.h. The basis's own block holds a copy of Q.
class Factorisation {
 public:
  Factorisation(Basis& basis, const LanczosGoal& goal)
      : basis_(basis),
        locked_(goal.locked),
        wanted_(goal.wanted),
        width_(basis.block.columns),
        capacity_(basis.columns.columns - locked_ - width_),
        kept_(std::min(wanted_ + (capacity_ - wanted_) / kPartsOfSpareRoom, capacity_ - width_)),
        projected_(capacity_, capacity_),
        coupling_(width_, width_) {}

  // The block starts as zeros, so appending it draws the first Q at random.
  void start(uint64_t seed) { basis_.append(0, locked_, seed); }

  // Takes up the columns as a restart left them, given their Ritz values.
  void resume(const std::vector<double>& values) {
    if (values.size() != size_t(kept_)) {
      throw std::invalid_argument("the pause belongs to another search");
    }
    basis_.load_block(locked_ + kept_);
    shrink_to(values);
  }

  // One Lanczos step: Q joins V, and what is new in B Q becomes the next Q.
  void extend(const Amplifier& amplifier, uint64_t seed, Team& team) {
    const bool is_rough = amplifier.rough && expected_product_ <= amplifier.longest_rough_product;
    multiply_block(is_rough ? *amplifier.rough : amplifier.exact, basis_.block, team);
    Basis::Factors factors = basis_.append(first_coupled_, locked_ + size_ + width_, seed);
    // The product of the first, random block says nothing about the next.
    if (size_ > 0) expected_product_ = longest_column(factors);
    for (int i = 0; i < size_ + width_; ++i) {
      for (int j = 0; j < width_; ++j) {
        projected_(i, size_ + j) = projected_(size_ + j, i) = factors.overlap(locked_ + i, j);
      }
    }
    coupling_ = std::move(factors.remainder);
    first_coupled_ = locked_ + size_;
    size_ += width_;
    if (can_check()) unchecked_work_ += double(basis_.columns.rows) * size_ * width_;
  }

  bool can_check() const { return size_ >= wanted_ + width_; }
  bool is_full() const { return size_ + width_ > capacity_; }
  // On a small graph a check costs more than a step, so it waits until the steps have cost as much.
  bool is_check_due() const {
    return is_full() || unchecked_work_ >= kCheckCost * size_ * size_ * size_;
  }

  // The wanted Ritz pairs, or all that a restart keeps if one is due.
  RitzPairs check() {
    unchecked_work_ = 0;
    const int count = is_full() ? kept_ : wanted_;
    Dense rows(size_, size_);
    copy(projected_.part(0, 0, size_, size_), rows);
    const std::vector<double> rising = basis_.lapack.eigen(rows);
    RitzPairs pairs{{rising.rbegin(), rising.rbegin() + count},
                    Dense(size_, count),
                    std::vector<double>(count)};
    for (int pair = 0; pair < count; ++pair) {
      for (int i = 0; i < size_; ++i) pairs.vectors(i, pair) = rows(size_ - 1 - pair, i);
    }
    Dense errors(width_, count);
    basis_.blocks.multiply(coupling_, Transposed::kNo,
                           pairs.vectors.part(size_ - width_, 0, width_, count), errors);
    for (int pair = 0; pair < count; ++pair) {
      double& residual = pairs.residuals[pair];
      for (int i = 0; i < width_; ++i) residual = std::hypot(residual, errors(i, pair));
    }
    return pairs;
  }

  // V shrinks to the Ritz vectors, and Q moves up behind them.
  void restart(const RitzPairs& pairs) {
    basis_.combine(locked_, pairs.vectors);
    basis_.store_block(locked_ + kept_);
    shrink_to(pairs.values);
  }

  // Writes the wanted Ritz vectors over V, which ends the factorisation.
  void finish(const RitzPairs& pairs) {
    basis_.combine(locked_, pairs.vectors.part(0, 0, size_, wanted_));
  }

 private:
  void shrink_to(const std::vector<double>& values) {
    projected_ = Dense(capacity_, capacity_);
    for (int i = 0; i < kept_; ++i) projected_(i, i) = values[i];
    size_ = kept_;
    first_coupled_ = 0;
  }

  Basis& basis_;
  const int locked_, wanted_, width_;
  const int capacity_, kept_;  // The most columns of V, and those that a restart leaves.
  int size_ = 0;
  Dense projected_;  // T.
  Dense coupling_;   // The last columns of C. After a step, the others are zero.
  // B Q overlaps the basis columns before this one by rounding errors only.
  int first_coupled_ = 0;
  double unchecked_work_ = 0;
  double expected_product_ = INFINITY;  // The longest column of B Q in the last step.
};

int count_converged(const RitzPairs& pairs, const LanczosGoal& goal) {
  int converged = 0;
  for (int pair = 0; pair < goal.wanted; ++pair) {
    const double height = std::max(pairs.values[pair] - goal.floor, kLeastHeight);
    if (pairs.residuals[pair] <= goal.tolerance * height) ++converged;
  }
  return converged;
}

}  // namespace

LanczosResult lanczos(const Amplifier& amplifier, Basis& basis, const LanczosGoal& goal,
                      const std::vector<double>& paused, Team& team) {
  Factorisation factorisation(basis, goal);
  if (paused.empty()) {
    factorisation.start(mix(goal.seed));
  } else {
    factorisation.resume(paused);
  }
  int restarts = 0;
  for (int64_t steps = 1;; ++steps) {
    factorisation.extend(amplifier, mix(goal.seed + steps), team);
    const bool is_spent = steps >= goal.max_steps;
    if (!factorisation.can_check() || !(is_spent || factorisation.is_check_due())) continue;

    const RitzPairs pairs = factorisation.check();
    const int converged = count_converged(pairs, goal);
    const bool clears_floor = pairs.values[goal.wanted - 1] > goal.floor + kLeastHeight;
    team.progress = std::max(team.progress, double(converged) / goal.wanted);
    if (converged == goal.wanted || is_spent) {
      factorisation.finish(pairs);
      return {steps, converged == goal.wanted && clears_floor, {}};
    }
    if (!factorisation.is_full()) continue;

    factorisation.restart(pairs);
    ++restarts;
    if (!clears_floor && restarts >= kRestartsToClearFloor) return {steps, false, {}};
    if (clears_floor && steps >= goal.pause_after) return {steps, false, pairs.values};
  }
}

}  // namespace gfnn
