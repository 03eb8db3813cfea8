// Block Lanczos with thick restarts, for the largest eigenvalues of B = p(L), with L symmetric.
//
// Block Lanczos: Golub and Underwood, "The block Lanczos method for computing eigenvalues" (1977).
// Thick restart: Wu and Simon, "Thick-restart Lanczos method for large symmetric eigenvalue
// problems" (2000).
//
// The basis holds the caller's locked columns, then the `size` columns V, then one block Q:
//
//   B V = V T + Q C,    [locked V Q] orthonormal,
//
// where T is size x size and symmetric, and C is block width x size. For an eigenpair (t, s) of T,
// the Ritz vector V s has the residual Q C s, whose norm |C s| costs nothing to evaluate. A restart
// keeps the best Ritz vectors, which leaves T diagonal and the invariant intact.
#pragma once

#include <vector>

#include "hop/recurrence.h"
#include "lanczos/basis.h"

namespace gfnn {

// B in two precisions. A product's rounding error grows with its length, and enters every Ritz
// vector. The first products are long, while the largest eigenvalues are still being found. Once
// those lie in the basis, the products are short enough for float32.
struct Amplifier {
  Recurrence& exact;
  Recurrence* rough;  // Null if it is never to be used.
  double longest_rough_product;
};

struct LanczosGoal {
  int locked;  // Leading basis columns, given by the caller, that the search stays orthogonal to.
  int wanted;
  // The polynomial is meant to lift the wanted values above the floor and leave the rest below. A
  // pair has converged when its residual is within the tolerance times its height over the floor.
  double tolerance, floor;
  int64_t max_steps;
  // After this many steps, the search pauses at a restart that has the wanted values clear of the
  // floor. The caller can then judge the vectors by a test of its own.
  int64_t pause_after;
  uint64_t seed;
};

struct LanczosResult {
  int64_t steps;
  // Whether every wanted pair has converged, clear of the floor. If not, and the search neither
  // paused nor spent its steps, the polynomial does not lift all of the wanted values.
  bool converged;
  std::vector<double> paused;  // The diagonal of T after a pause, and otherwise empty.
};

// Beside the locked and the wanted columns, the basis needs room for this many blocks: one that a
// restart keeps, one to grow by, and Q. It also needs more rows than columns.
constexpr int kSpareBlocks = 3;

// Leaves the wanted Ritz vectors after the locked columns, best first, converged or not. To go
// on after a pause, pass its `paused` with the same polynomial and basis columns.
LanczosResult lanczos(const Amplifier& amplifier, Basis& basis, const LanczosGoal& goal,
                      const std::vector<double>& paused, Team& team);

}  // namespace gfnn
