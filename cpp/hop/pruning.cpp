// The kernel prefetches along a row's edges and on into the next row. So that it fetches nothing
// for rows that are skipped, the wanted rows are first copied end to end into a small batch.
#include "hop/pruning.h"

#include <algorithm>

namespace gfnn {
namespace {

constexpr int kBatchRows = 512, kBatchEntries = 4096;

struct Batch {
  int rows = 0;
  int64_t indptr[kBatchRows + 1];
  int32_t targets[kBatchRows], indices[kBatchEntries];
  alignas(double) char weights[kBatchEntries * sizeof(double)];
};

}  // namespace

void hop_wanted_rows(const Kernel& kernel, const Hop& hop, const Plan& plan, int64_t begin,
                     int64_t end) {
  const Rows all = plan.rows();
  const int weight_bytes = plan.shape().weight_bytes;
  Batch batch;
  batch.indptr[0] = 0;
  const auto run_batch = [&] {
    const Rows rows{batch.indptr, batch.indices, batch.weights, batch.targets,
                    batch.indptr[batch.rows]};
    kernel.hop_rows(hop, rows, 0, batch.rows);
    batch.rows = 0;
  };
  for (int64_t row = begin; row < end; ++row) {
    if (hop.wanted.distances[row] > hop.wanted.furthest) continue;
    const int64_t first = all.indptr[row], length = all.indptr[row + 1] - first;
    if (length > kBatchEntries) {
      kernel.hop_rows(hop, all, row, row + 1);
      continue;
    }
    if (batch.rows == kBatchRows || batch.indptr[batch.rows] + length > kBatchEntries) run_batch();
    const int64_t place = batch.indptr[batch.rows];
    std::copy_n(all.indices + first, length, batch.indices + place);
    std::copy_n(static_cast<const char*>(all.weights) + first * weight_bytes, length * weight_bytes,
                batch.weights + place * weight_bytes);
    batch.targets[batch.rows] = row;
    batch.indptr[++batch.rows] = place + length;
  }
  run_batch();
}

}  // namespace gfnn
