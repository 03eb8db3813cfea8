// The binding for block Lanczos.
#include "lanczos/lanczos.h"

#include "bindings/bindings.h"
#include "bindings/call.h"
#include "bindings/views.h"
#include "hop/dispatch.h"

namespace gfnn {
namespace {

using namespace py::literals;

// Cython names a capsule after its function's C signature, such as "void (char *, int *)".
Lapack load_lapack() {
  const py::module_ routines = py::module_::import("scipy.linalg.cython_lapack");
  const py::capsule capsule = routines.attr("__pyx_capi__")["dsyevd"];
  return Lapack(capsule.get_pointer(), capsule.name() ? capsule.name() : "");
}

void require_fit(const Recurrence& recurrence, View basis) {
  require(recurrence.nodes() == basis.rows && recurrence.sources() == basis.rows,
          "the basis needs a row for each node");
  require(recurrence.output_count() == 1, "Lanczos needs a recurrence with one output");
}

View view_basis(Array<double>& basis, int locked, int wanted, int block_width) {
  require(basis.ndim() == 2 && basis.shape(1) < basis.shape(0) && basis.shape(0) <= INT32_MAX,
          "the basis must be a matrix with more rows than columns");
  require(locked >= 0 && wanted > 0 && block_width > 0, "a count of columns is out of range");
  require(basis.shape(1) >= int64_t{locked} + wanted + int64_t{kSpareBlocks} * block_width,
          "the basis has too few columns");
  const int rows = basis.shape(0), columns = basis.shape(1);
  return {basis.mutable_data(), rows, columns, columns};
}

LanczosResult run_lanczos(Recurrence& polynomial, Recurrence* rough_polynomial,
                          double longest_rough_product, Array<double> columns, int locked,
                          int wanted, int block_width, double tolerance, double floor,
                          int64_t max_steps, int64_t pause_after, const std::vector<double>& paused,
                          uint64_t seed, int threads, py::handle report) {
  const View storage = view_basis(columns, locked, wanted, block_width);
  require_fit(polynomial, storage);
  if (rough_polynomial) require_fit(*rough_polynomial, storage);
  const Lapack lapack = load_lapack();
  const BlockKernel& kernel = *chosen_instruction_set().blocks;
  const LanczosGoal goal{locked, wanted, tolerance, floor, max_steps, pause_after, seed};
  const auto work = [&](Team& team) {
    Basis basis(storage, block_width, Blocks(kernel, team), lapack);
    return lanczos({polynomial, rough_polynomial, longest_rough_product}, basis, goal, paused,
                   team);
  };
  return run_on_team(threads, work, report);
}

}  // namespace

void bind_lanczos(py::module_& module) {
  py::class_<LanczosResult>(module, "LanczosResult")
      .def_readonly("steps", &LanczosResult::steps)
      .def_readonly("converged", &LanczosResult::converged)
      .def_readonly("paused", &LanczosResult::paused);
  module.def("lanczos", run_lanczos, py::kw_only(), "polynomial"_a, "rough_polynomial"_a,
             "longest_rough_product"_a, "basis"_a.noconvert(), "locked"_a, "wanted"_a,
             "block_width"_a, "tolerance"_a, "floor"_a, "max_steps"_a, "pause_after"_a, "paused"_a,
             "seed"_a, "threads"_a, "report"_a);
}

}  // namespace gfnn
