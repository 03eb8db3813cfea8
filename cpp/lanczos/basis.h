// A tall orthonormal basis that grows by one block of columns at a time.
#pragma once

#include "blocks/products.h"
#include "lanczos/lapack.h"
#include "support/buffer.h"

namespace gfnn {

class Basis {
 public:
  // The caller owns `columns`. The block is kept apart from them, and starts as zeros.
  Basis(View columns, int block_width, Blocks blocks, Lapack lapack);

  // Before `append`, the block was: earlier columns * overlap + appended columns * remainder.
  struct Factors {
    Dense overlap, remainder;
  };
  // Makes the block orthonormal and orthogonal to the first `count` columns, and stores it after
  // them. Columns before `recent` are known to overlap it by rounding errors only. Directions
  // that vanish are replaced by random ones.
  Factors append(int recent, int count, uint64_t seed);
  // Overwrites the columns from `first` on with their combinations.
  void combine(int first, View combinations);
  // These copy the block to the columns from `first` on, and back.
  void store_block(int first);
  void load_block(int first);

  View columns, block;
  Blocks blocks;
  Lapack lapack;

 private:
  struct Projection {
    Dense overlap;  // The products of the columns with the block as it was.
    Dense gram;     // The products of the block, as it is now, with itself.
  };
  struct Normalisation {
    Dense rotation;             // The block times this is orthonormal.
    std::vector<int> vanished;  // Columns of that product that are zero instead.
    bool is_slight;             // Whether the block was nearly orthonormal already.
  };

  Projection project_out(int first, int count);
  Normalisation normalise(Dense gram, Factors& factors) const;
  void rotate_block(const Normalisation& normalisation, uint64_t seed, const View* copy_to);

  Buffer<double> block_cells_;
};

}  // namespace gfnn
