#include "lanczos/basis.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "support/random.h"

namespace gfnn {
namespace {

constexpr int kRowsPerTask = 1024;

// Two passes are the rule, and a block that loses rank takes a few more. This only stops a loop.
constexpr int kMostPasses = 20;
// A projection is accurate if it leaves every direction with at least half of its length. Squared
// lengths between this and its inverse therefore call for no further pass.
constexpr double kHealthySquare = 0.25;
// Eigenvalues of a Gram matrix below this share of the largest are mostly rounding error.
constexpr double kGramRounding = 1e-14;
// A direction that makes up less than this share of the original block is only rounding error.
constexpr double kNegligibleShare = 1e-15;

// A number from -1 to 1 that depends on the key alone.
double random_cell(uint64_t key) { return static_cast<int64_t>(mix(key)) * 0x1p-63; }

}  // namespace

Basis::Basis(View basis, int block_width, Blocks products, Lapack routines)
    : columns(basis),
      blocks(products),
      lapack(routines),
      block_cells_(int64_t{basis.rows} * block_width) {
  block = {block_cells_.data(), basis.rows, block_width, block_width};
  std::fill_n(block.data, block_cells_.size(), 0.0);
}

// Block Gram-Schmidt against the columns alternates with SVQB within the block, until a pass
// changes little: Stathopoulos and Wu, "A block orthogonalization procedure with constant
// synchronization requirements" (2002).
Basis::Factors Basis::append(int recent, int count, uint64_t seed) {
  const int width = block.columns;
  const View destination = columns.part(0, count, columns.rows, width);
  Factors factors{Dense(count, width), Dense(width, width)};
  for (int i = 0; i < width; ++i) factors.remainder(i, i) = 1;

  for (int pass = 0; pass < kMostPasses; ++pass) {
    // The first pass removes the large overlaps. Later ones remove rounding errors, from anywhere.
    const int first = pass == 0 ? recent : 0;
    Projection projection = project_out(first, count - first);
    blocks.multiply(projection.overlap, Transposed::kNo, factors.remainder,
                    factors.overlap.part(first, 0, count - first, width), /*scale=*/1, /*keep=*/1);
    const Normalisation normalisation = normalise(std::move(projection.gram), factors);
    const bool is_last = pass > 0 && normalisation.is_slight;
    rotate_block(normalisation, mix(seed + pass), is_last ? &destination : nullptr);
    if (is_last) return factors;
  }
  throw std::runtime_error("the Lanczos basis could not be orthogonalised");
}

// Subtracts from the block its parts along `count` columns, from `first` on.
Basis::Projection Basis::project_out(int first, int count) {
  const int width = block.columns;
  Dense overlap = blocks.cross(columns.part(0, first, columns.rows, count), block);
  Dense gram =
      blocks.sum_over_rows(block.rows, width, width, [&](int64_t row, int rows, View total) {
        const View slice = block.part(row, 0, rows, width);
        blocks.multiply(columns.part(row, first, rows, count), Transposed::kNo, overlap, slice,
                        /*scale=*/-1, /*keep=*/1);
        blocks.multiply(slice, Transposed::kYes, slice, total, /*scale=*/1, /*keep=*/1);
      });
  return {std::move(overlap), std::move(gram)};
}

// One step of SVQB, which scales the block to unit length along each eigenvector of its Gram
// matrix. The remainder takes the inverse scaling, so that the factors stay true.
Basis::Normalisation Basis::normalise(Dense gram, Factors& factors) const {
  const int width = block.columns;
  const std::vector<double> squares = lapack.eigen(gram);
  const View directions = gram;  // One in each row.
  const double negligible = kNegligibleShare * (norm(factors.overlap) + norm(factors.remainder));
  Dense remainder(width, width);
  blocks.multiply(directions, Transposed::kNo, factors.remainder, remainder);

  const bool is_slight = squares.front() >= kHealthySquare && squares.back() <= 1 / kHealthySquare;
  Normalisation result{Dense(width, width), {}, is_slight};
  for (int i = 0; i < width; ++i) {
    // A direction that is lost in rounding is scaled too little, and the next pass finishes it.
    const double length = std::sqrt(std::max(squares[i], kGramRounding * std::abs(squares.back())));
    // A random replacement is no part of the original block either, but it is long, and is kept.
    const bool is_short = squares[i] < kHealthySquare / width;
    if (is_short && length * norm(remainder.part(i, 0, 1, width)) <= negligible) {
      result.vanished.push_back(i);
      std::fill_n(&remainder(i, 0), width, 0.0);
      continue;
    }
    for (int j = 0; j < width; ++j) {
      result.rotation(j, i) = directions(i, j) / length;
      remainder(i, j) *= length;
    }
  }
  factors.remainder = std::move(remainder);
  return result;
}

// Applies the rotation and draws the vanished columns at random. A copy, if one is asked for, is
// made while each slice is still in cache.
void Basis::rotate_block(const Normalisation& normalisation, uint64_t seed, const View* copy_to) {
  const int width = block.columns;
  blocks.team.for_ranges(block.rows, kRowsPerTask, [&](int64_t begin, int64_t end) {
    const View slice = block.part(begin, 0, end - begin, width);
    Dense rotated(slice.rows, width);
    blocks.multiply(slice, Transposed::kNo, normalisation.rotation, rotated);
    for (int column : normalisation.vanished) {
      const uint64_t stream = mix(seed + column);
      for (int64_t row = begin; row < end; ++row) {
        rotated(row - begin, column) = random_cell(stream + row);
      }
    }
    copy(rotated, slice);
    if (copy_to) copy(rotated, copy_to->part(begin, 0, slice.rows, width));
  });
}

void Basis::combine(int first, View combinations) {
  blocks.combine(columns.part(0, first, columns.rows, combinations.rows), combinations,
                 columns.part(0, first, columns.rows, combinations.columns));
}

void Basis::store_block(int first) {
  blocks.team.for_ranges(columns.rows, kRowsPerTask, [&](int64_t begin, int64_t end) {
    copy(block.part(begin, 0, end - begin, block.columns),
         columns.part(begin, first, end - begin, block.columns));
  });
}

void Basis::load_block(int first) {
  copy(columns.part(0, first, block.rows, block.columns), block);
}

}  // namespace gfnn
