// Bindings for products with tall blocks.
#include "bindings/bindings.h"
#include "bindings/call.h"
#include "bindings/views.h"
#include "blocks/products.h"
#include "hop/dispatch.h"

namespace gfnn {
namespace {

using namespace py::literals;

// A matrix whose cells lie side by side in each row, such as some columns of a wider one.
Strided view_block(const py::array& array, int64_t rows, int64_t columns, int item_bytes) {
  const Matrix matrix = view_matrix(array, rows);
  require(matrix.cell_bytes == item_bytes, "a block has the wrong dtype");
  require(matrix.columns == columns && rows <= INT32_MAX, "a block has the wrong shape");
  require(array.size() == 0 || ((columns == 1 || matrix.column_stride == item_bytes) &&
                                matrix.row_stride >= 0 && matrix.row_stride <= INT32_MAX),
          "a block must be stored by rows");
  return {matrix.data, matrix.row_stride / item_bytes};
}

View view_dense(const py::array& array) {
  require(array.ndim() == 2, "a block must be a matrix");
  const Strided block = view_block(array, array.shape(0), array.shape(1), sizeof(double));
  return {static_cast<double*>(block.cells), int(array.shape(0)), int(array.shape(1)),
          int(block.stride)};
}

template <class Work>
auto run_on_blocks(int threads, Work work) {
  const BlockKernel& kernel = *chosen_instruction_set().blocks;
  return run_on_team(threads, [&](Team& team) { return work(Blocks(kernel, team)); });
}

Array<double> cross(const py::array& left, const py::array& right, int threads) {
  const View a = view_dense(left), b = view_dense(right);
  require(a.rows == b.rows, "the blocks differ in height");
  const Dense products =
      run_on_blocks(threads, [&](const Blocks& blocks) { return blocks.cross(a, b); });
  return Array<double>({a.columns, b.columns}, products.data);
}

void combine(const py::array& block, const Array<double>& combinations, const py::array& out,
             double keep, int threads) {
  const View a = view_dense(block), b = view_dense(combinations), c = view_dense(out);
  require(a.columns == b.rows && a.rows == c.rows && b.columns == c.columns,
          "the shapes do not make a product");
  require(out.writeable(), "an output is read-only");
  run_on_blocks(threads, [&](const Blocks& blocks) { blocks.combine(a, b, c, keep); });
}

// A CSR matrix of any shape, whose indices are checked once.
struct SparseMatrix {
  SparseMatrix(const Array<int64_t>& starts, const Array<int32_t>& places, const py::array& numbers,
               int64_t width)
      : indptr(starts), indices(places), values(numbers), columns(width) {
    const Csr pattern = view_csr({indptr, indices, std::nullopt});
    rows = pattern.rows;
    require(std::is_sorted(pattern.indptr, pattern.indptr + rows + 1), "indptr must rise");
    require(0 <= columns && columns <= INT32_MAX, "the number of columns is out of range");
    view_positions(indices, pattern.entries(), columns);
    view_floats(values, pattern.entries());
  }

  Array<int64_t> indptr;
  Array<int32_t> indices;
  py::array values;
  int64_t rows, columns;
};

void multiply_sparse(const SparseMatrix& matrix, const py::array& x, const py::array& out,
                     double scale, const std::vector<std::pair<py::array, py::array>>& added,
                     int threads) {
  require(x.ndim() == 2 && x.shape(1) % kSparseColumnStep == 0, "a block has the wrong shape");
  require(out.writeable(), "an output is read-only");
  const int item_bytes = matrix.values.itemsize(), columns = x.shape(1);
  std::vector<Addend> addends;
  for (const auto& [factors, block] : added) {
    require(factors.itemsize() == item_bytes, "the factors have the wrong dtype");
    addends.push_back(
        {view_block(block, matrix.rows, columns, item_bytes), view_floats(factors, columns)});
  }
  const SparseProduct product{matrix.indptr.data(),
                              matrix.indices.data(),
                              matrix.values.data(),
                              item_bytes,
                              columns,
                              scale,
                              view_block(x, matrix.columns, columns, item_bytes),
                              view_block(out, matrix.rows, columns, item_bytes),
                              addends.data(),
                              static_cast<int>(addends.size())};
  run_on_blocks(threads, [&](const Blocks& blocks) { blocks.multiply(product, matrix.rows); });
}

}  // namespace

void bind_blocks(py::module_& module) {
  module.attr("SPARSE_COLUMN_STEP") = kSparseColumnStep;
  module.def("cross", cross, "left"_a.noconvert(), "right"_a.noconvert(), "threads"_a);
  module.def("combine", combine, "block"_a.noconvert(), "combinations"_a.noconvert(),
             "out"_a.noconvert(), "keep"_a, "threads"_a);
  py::class_<SparseMatrix>(module, "SparseMatrix")
      .def(py::init<const Array<int64_t>&, const Array<int32_t>&, const py::array&, int64_t>(),
           "indptr"_a.noconvert(), "indices"_a.noconvert(), "values"_a.noconvert(), "columns"_a)
      .def("multiply", multiply_sparse, "x"_a.noconvert(), "out"_a.noconvert(), "scale"_a,
           "addends"_a.noconvert(), "threads"_a);
}

}  // namespace gfnn
