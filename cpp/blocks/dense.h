// Dense matrices, stored by rows.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace gfnn {

struct View {
  double* data;
  int rows, columns, stride;

  double& operator()(int64_t row, int column) const { return data[row * stride + column]; }
  View part(int64_t row, int column, int height, int width) const {
    return {data + row * stride + column, height, width, stride};
  }
};

// A small matrix that owns its cells, which start as zeros.
struct Dense : View {
  Dense(int height, int width)
      : View{nullptr, height, width, width > 0 ? width : 1}, cells(size_t(height) * width) {
    data = cells.data();
  }
  Dense(Dense&&) = default;
  Dense& operator=(Dense&&) = default;

  std::vector<double> cells;
};

// The Frobenius norm.
inline double norm(View matrix) {
  double squares = 0;
  for (int row = 0; row < matrix.rows; ++row) {
    for (int column = 0; column < matrix.columns; ++column) {
      squares += matrix(row, column) * matrix(row, column);
    }
  }
  return std::sqrt(squares);
}

inline void copy(View from, View to) {
  for (int row = 0; row < from.rows; ++row) {
    for (int column = 0; column < from.columns; ++column) to(row, column) = from(row, column);
  }
}

}  // namespace gfnn
