// Views of NumPy arrays. Types and shapes are checked here, and nothing is converted or copied.
// The values of a matrix's indices are not: they were checked once, when the graph was built.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <tuple>

#include "graph/csr.h"
#include "hop/terms.h"

namespace gfnn {

namespace py = pybind11;

// Bind an argument of these types with `.noconvert()`, so that any other array is refused.
template <class T>
using Array = py::array_t<T, py::array::c_style>;
template <class T>
using OptionalArray = std::optional<Array<T>>;
using CsrArrays = std::tuple<Array<int64_t>, Array<int32_t>, OptionalArray<double>>;

inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

template <class T>
const T* view_vector(const Array<T>& array, int64_t size) {
  require(array.ndim() == 1 && array.size() == size, "a vector has the wrong shape");
  return array.data();
}

// Null for None.
template <class T>
const T* view_vector(const OptionalArray<T>& array, int64_t size) {
  return array ? view_vector(*array, size) : nullptr;
}

// A vector whose values are positions among `nodes` nodes.
inline const int32_t* view_positions(const Array<int32_t>& array, int64_t size, int64_t nodes) {
  const int32_t* positions = view_vector(array, size);
  const uint32_t limit = nodes;
  uint32_t outside = 0;  // Seen as unsigned, a negative position is huge.
  for (int64_t i = 0; i < size; ++i) outside |= static_cast<uint32_t>(positions[i]) >= limit;
  require(!outside, "a position is out of range");
  return positions;
}

// A matrix, which is square unless its columns are counted.
inline Csr view_csr(const CsrArrays& arrays, std::optional<int64_t> columns = std::nullopt) {
  const auto& [indptr, indices, weights] = arrays;
  require(indptr.ndim() == 1 && indptr.size() > 0 && indptr.data()[0] == 0,
          "indptr must be a vector that starts at 0");
  const int64_t nodes = indptr.size() - 1, entries = indptr.data()[nodes];
  require(columns.value_or(0) >= 0, "the number of columns is negative");
  return {nodes, columns.value_or(nodes), indptr.data(), view_vector(indices, entries),
          view_vector(weights, entries)};
}

// The size of the array's items, which must be floats in the machine's byte order.
inline int float_bytes(const py::array& array) {
  const py::dtype type = array.dtype();
  constexpr char kForeign = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<';
  const char letter = type.char_();
  require((letter == 'e' || letter == 'f' || letter == 'd') && type.byteorder() != kForeign,
          "an array has the wrong dtype");
  return type.itemsize();
}

// A vector of float32 or float64.
inline char* view_floats(const py::array& array, int64_t size) {
  require(float_bytes(array) >= int{sizeof(float)}, "an array has the wrong dtype");
  const int flags = py::array::c_style | py::detail::npy_api::NPY_ARRAY_ALIGNED_;
  require(array.ndim() == 1 && array.size() == size && (array.flags() & flags) == flags,
          "a vector has the wrong shape");
  return static_cast<char*>(const_cast<void*>(array.data()));
}

// A matrix of float16, float32 or float64, with any strides.
inline Matrix view_matrix(const py::array& array, int64_t rows) {
  const int cell_bytes = float_bytes(array);
  require(array.ndim() == 2 && array.shape(0) == rows, "a matrix has the wrong shape");
  require(array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_, "a matrix is not aligned");
  char* data = static_cast<char*>(const_cast<void*>(array.data()));
  return {data, rows, array.shape(1), array.strides(0), array.strides(1), cell_bytes};
}

// A NumPy array that takes over the first `size` items of a buffer.
template <class T>
Array<T> adopt(Buffer<T> buffer, int64_t size) {
  auto* owned = new Buffer<T>(std::move(buffer));
  const py::capsule owner(owned, [](void* held) { delete static_cast<Buffer<T>*>(held); });
  return Array<T>(size, owned->data(), owner);
}

}  // namespace gfnn
