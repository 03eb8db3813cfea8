// Eigenpairs of small dense matrices, from the LAPACK routine that the caller supplies.
#pragma once

#include <string>
#include <vector>

#include "blocks/dense.h"

namespace gfnn {

class Lapack {
 public:
  // The signature is in C, such as "void (char *, int *)". The routine may take integers of 32 bits
  // or of 64, and any other signature is refused.
  Lapack(void* dsyevd, const std::string& signature);

  // Returns the rising eigenvalues of a symmetric matrix and leaves the eigenvectors in its rows.
  std::vector<double> eigen(View matrix) const;

 private:
  void* dsyevd_;
  bool is_wide_;  // Whether its integers have 64 bits.
};

}  // namespace gfnn
