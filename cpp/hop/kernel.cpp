// Built with GFNN_KERNEL set to the factory's name. Everything else here has internal linkage.
//
// A column's sums are taken in one order whatever the panel's width, and the compiler may not fuse
// multiply-adds where it likes. So the width changes no bit of a hop's result.
#include "hop/kernel.h"

#include "hop/row.h"
#include "hop/stored.h"

namespace gfnn {
namespace {

// The sum of a node's neighbours: the loop in which nearly all the time goes.
template <class T, int Bytes, bool Weighted>
struct Gather {
  using R = Row<T, Bytes>;
  // Edges are added four at a time, so that few additions wait for the running sum.
  static constexpr int kGroup = 4;
  // Longer rows are summed pairwise, so a hub's rounding error grows only with log(degree).
  static constexpr int kLongestPlainSum = 512;

  // With `Prefetches`, each edge also asks for the source of the edge `lookahead` places later.
  template <bool Prefetches, class Index>
  static GFNN_INLINE R sum(const R* panel, const Index* sources, const T* weights, int64_t count,
                           int64_t lookahead) {
    if (count <= kLongestPlainSum) {
      return plain_sum<Prefetches>(panel, sources, weights, count, lookahead);
    }
    R total;
    pairwise_sum<Prefetches>(panel, sources, weights, count, lookahead, total);
    return R::load(&total);  // Lets the caller keep its copy in registers.
  }

  template <bool Prefetches, class Index>
  static GFNN_INLINE R plain_sum(const R* panel, const Index* sources, const T* weights,
                                 int64_t count, int64_t lookahead) {
    R total = {};
    int64_t edge = 0;
    for (; edge + kGroup <= count; edge += kGroup) {
      if constexpr (Prefetches) {
        for (int i = 0; i < kGroup; ++i) prefetch<Bytes>(panel + sources[edge + i + lookahead]);
      }
      for (int part = 0; part < R::kParts; ++part) {
        const auto x = [&](int i) __attribute__((always_inline)) {
          return panel[sources[edge + i]].parts[part];
        };
        if constexpr (Weighted) {
          auto group = weights[edge] * x(0);
          for (int i = 1; i < kGroup; ++i) group = multiply_add(weights[edge + i], x(i), group);
          total.parts[part] += group;
        } else {
          total.parts[part] += (x(0) + x(1)) + (x(2) + x(3));
        }
      }
    }
    for (; edge < count; ++edge) {
      if constexpr (Prefetches) prefetch<Bytes>(panel + sources[edge + lookahead]);
      if constexpr (Weighted) {
        total.add(weights[edge], panel[sources[edge]]);
      } else {
        total.add(panel[sources[edge]]);
      }
    }
    return total;
  }

  template <bool Prefetches, class Index>
  static void pairwise_sum(const R* panel, const Index* sources, const T* weights, int64_t count,
                           int64_t lookahead, R& total) {
    if (count <= kLongestPlainSum) {
      total = plain_sum<Prefetches>(panel, sources, weights, count, lookahead);
      return;
    }
    const int64_t half = count / 2;
    R second;
    pairwise_sum<Prefetches>(panel, sources, weights, half, lookahead, total);
    pairwise_sum<Prefetches>(panel, sources + half, Weighted ? weights + half : nullptr,
                             count - half, lookahead, second);
    total.add(second);
  }
};

// `poison` is the sum of zero times every value, which is zero unless one is NaN or infinite.
// Reading the lanes of its square, and not its own, lets the compiler keep it in registers.
template <class R>
GFNN_INLINE bool is_clean(const R& poison) {
  return poison.times(poison).total() == 0;
}

// Completes the rows of a square hop from the sums of their neighbours.
template <class R>
struct NextTerms {
  static GFNN_INLINE void finish(const Hop& hop, int64_t row, int64_t /*end*/,
                                 const R& neighbours) {
    R* slot = static_cast<R*>(hop.next) + row;
    const R current = R::load(static_cast<const R*>(hop.current) + row);
    R next = current.times(hop.identity + hop.slope * hop.diagonal[row]);
    next.add(hop.slope * hop.sum_scale[row], neighbours);
    if (hop.previous != 0) next.add(hop.previous, *slot);
    next.store(slot);
    for (int index = 0; index < hop.collector_count; ++index) {
      const Collector& collector = hop.collectors[index];
      R* collected = static_cast<R*>(collector.panel) + row;
      R term = current.times(collector.with_current);
      term.add(collector.with_next, next);
      if (!collector.overwrites) term.add(*collected);
      term.store(collected);
    }
  }

  static GFNN_INLINE void close(const Hop&) {}
};

// The same for a rectangular hop. Writing to a matrix while gathering hides the wait for either.
template <class R>
struct ScaledSums {
  static constexpr int kRowLookahead = 8;
  R poison = {};

  GFNN_INLINE void finish(const Hop& hop, int64_t row, int64_t end, const R& neighbours) {
    const Outlet& outlet = hop.outlet;
    const auto place = [&](int64_t of) __attribute__((always_inline)) {
      return outlet.data + (outlet.order ? outlet.order[of] : of) * outlet.row_stride;
    };
    // A matrix's row is not aligned, so it may span one more line.
    if (row + kRowLookahead < end) prefetch<sizeof(R) + 1, kWrite>(place(row + kRowLookahead));
    const R scaled = neighbours.times(hop.slope * hop.sum_scale[row]);
    poison.add(0, scaled);
    scaled.store(place(row));
  }

  GFNN_INLINE void close(const Hop& hop) const {
    if (!is_clean(poison)) __atomic_store_n(hop.outlet.finite, false, __ATOMIC_RELAXED);
  }
};

template <class T, int Bytes, bool Weighted>
struct Hops {
  using R = Row<T, Bytes>;
  using Neighbours = Gather<T, Bytes, Weighted>;
  // A tile's sums are prefetched a fixed number of lines ahead, which is fewer places if rows are
  // wide.
  static constexpr int kLinesPerRow = (Bytes + kLineBytes - 1) / kLineBytes;

  static void hop_rows(const Hop& hop, const Rows& rows, int64_t begin, int64_t end) {
    (hop.diagonal ? gather_rows<NextTerms<R>> : gather_rows<ScaledSums<R>>)(hop, rows, begin, end);
  }

  template <class Results>
  static void gather_rows(const Hop& shared, const Rows& rows, int64_t begin, int64_t end) {
    Results results;
    const Hop hop = shared;  // A copy that no store can alias stays in registers.
    const R* panel = static_cast<const R*>(hop.current);
    // The last rows do without prefetches, which would read past the end of the indices.
    const int64_t last_prefetching = hop.lookahead > 0 ? rows.entries - hop.lookahead : -1;
    for (int64_t row = begin; row < end; ++row) {
      const int64_t first = rows.indptr[row], count = rows.indptr[row + 1] - first;
      const int32_t* sources = rows.indices + first;
      const T* weights = Weighted ? static_cast<const T*>(rows.weights) + first : nullptr;
      results.finish(
          hop, rows.targets ? rows.targets[row] : row, end,
          first + count <= last_prefetching
              ? Neighbours::template sum<true>(panel, sources, weights, count, hop.lookahead)
              : Neighbours::template sum<false>(panel, sources, weights, count, 0));
    }
    results.close(hop);
  }

  static void add_tile(const Hop& hop, const Tile& tile) {
    hop.lookahead > 0 ? add_segments<true>(hop, tile) : add_segments<false>(hop, tile);
  }

  template <bool Prefetches>
  static void add_segments(const Hop& hop, const Tile& tile) {
    const Wanted wanted = hop.wanted;
    const int64_t lookahead = hop.lookahead;
    const R* zone = static_cast<const R*>(hop.current) + tile.first_source;
    R* sums = static_cast<R*>(hop.sums) + tile.first_row;
    const uint16_t* row = tile.segment_rows;
    const uint16_t* sources = tile.sources;
    const T* weights = static_cast<const T*>(tile.weights);
    for (int64_t index = 0; index < tile.run_count; ++index) {
      const Run run = tile.runs[index];
      for (const uint16_t* end = row + run.segments; row < end; ++row) {
        if (!wanted.distances || wanted.distances[tile.first_row + *row] <= wanted.furthest) {
          prefetch<Bytes, kWrite>(sums + row[kSegmentLookahead / kLinesPerRow]);
          R total =
              Neighbours::template sum<Prefetches>(zone, sources, weights, run.length, lookahead);
          total.add(sums[*row]);
          total.store(sums + *row);
        }
        sources += run.length;
        if constexpr (Weighted) weights += run.length;
      }
    }
  }

  static void hop_from_sums(const Hop& hop, int64_t begin, int64_t end) {
    (hop.diagonal ? finish_sums<NextTerms<R>> : finish_sums<ScaledSums<R>>)(hop, begin, end);
  }

  template <class Results>
  static void finish_sums(const Hop& shared, int64_t begin, int64_t end) {
    Results results;
    const Hop hop = shared;
    const R* sums = static_cast<const R*>(hop.sums);
    for (int64_t row = begin; row < end; ++row) {
      if (hop.wanted.distances && hop.wanted.distances[row] > hop.wanted.furthest) continue;
      results.finish(hop, row, end, R::load(sums + row));
    }
    results.close(hop);
  }
};

// For a matrix whose cells have the type `Stored`.
template <class T, int Bytes, class Stored>
struct Transfers {
  using R = Row<T, Bytes>;
  static constexpr int kRowLookahead = 12;
  // A matrix's row is not aligned, so it may span one more line.
  static constexpr int kUnalignedBytes = (R::kColumns - 1) * sizeof(Stored) + kLineBytes;

  static bool pack(const Transfer& shared, int64_t begin, int64_t end) {
    const Transfer transfer = shared;
    R* panel = static_cast<R*>(transfer.panel);
    R poison = {};
    Stored cells[R::kColumns] = {};  // Columns past the matrix's last stay zero.
    for (int64_t index = begin; index < end; ++index) {
      prefetch_later_row<kRead, kWrite>(transfer, index, end);
      if (!fills_row(transfer)) {
        for (int column = 0; column < transfer.columns; ++column) {
          cells[column] = *cell(transfer, index, column);
        }
      }
      R row = load_stored<R, T>(fills_row(transfer) ? cell(transfer, index, 0) : cells);
      const int64_t position = transfer.positions ? transfer.positions[index] : index;
      if (transfer.scale) row = row.times(1 / transfer.scale[position]);
      poison.add(0, row);
      row.store(panel + position);
    }
    return is_clean(poison);
  }

  static bool unpack(const Transfer& shared, int64_t begin, int64_t end) {
    const Transfer transfer = shared;
    const R* panel = static_cast<const R*>(transfer.panel);
    R poison = {};
    Stored cells[R::kColumns];
    for (int64_t index = begin; index < end; ++index) {
      prefetch_later_row<kWrite, kRead>(transfer, index, end);
      const int64_t position = transfer.positions ? transfer.positions[index] : index;
      R row = R::load(panel + position);
      if (transfer.scale) row = row.times(transfer.scale[position]);
      Stored* stored = fills_row(transfer) ? cell(transfer, index, 0) : cells;
      store_as<R, T>(row, stored);
      // A narrower type can overflow where the panel did not.
      poison.add(0, sizeof(Stored) < sizeof(T) ? load_stored<R, T>(stored) : row);
      if (!fills_row(transfer)) {
        for (int column = 0; column < transfer.columns; ++column) {
          *cell(transfer, index, column) = cells[column];
        }
      }
    }
    return is_clean(poison);
  }

  // Whether the matrix's cells lie side by side and fill a panel row, so that they move as one.
  static GFNN_INLINE bool fills_row(const Transfer& transfer) {
    return transfer.columns == R::kColumns && transfer.column_stride == sizeof(Stored);
  }

  static GFNN_INLINE Stored* cell(const Transfer& transfer, int64_t row, int column) {
    return reinterpret_cast<Stored*>(transfer.matrix + row * transfer.row_stride +
                                     column * transfer.column_stride);
  }

  template <Access OfMatrix, Access OfPanel>
  static GFNN_INLINE void prefetch_later_row(const Transfer& transfer, int64_t index, int64_t end) {
    const int64_t later = index + kRowLookahead;
    if (later >= end) return;
    prefetch<kUnalignedBytes, OfMatrix>(cell(transfer, later, 0));
    if (transfer.positions)
      prefetch<Bytes, OfPanel>(static_cast<R*>(transfer.panel) + transfer.positions[later]);
  }
};

template <class T, int Bytes, bool Packs>
bool move_cells(const Transfer& transfer, int64_t begin, int64_t end) {
  const auto as = [&](auto stored) {
    using Moves = Transfers<T, Bytes, decltype(stored)>;
    return Packs ? Moves::pack(transfer, begin, end) : Moves::unpack(transfer, begin, end);
  };
  if (transfer.cell_bytes == sizeof(Half)) return as(Half{});
  return transfer.cell_bytes == sizeof(float) ? as(float{}) : as(double{});
}

template <class T, int Bytes>
struct Dots {
  using R = Row<T, Bytes>;
  static constexpr int64_t kRowsPerPartialSum = 256;  // float32 is accurate over this many terms.

  static GFNN_INLINE R products_of(const Products& factors, int64_t row) {
    const T scale = factors.scale ? factors.scale[row] : 1;
    const R left = R::load(static_cast<const R*>(factors.left) + row).times(scale);
    return left.times(R::load(static_cast<const R*>(factors.right) + row).times(scale));
  }

  static void add_row_dots(const Products& factors, const int32_t* order, int64_t begin,
                           int64_t end, double* totals) {
    for (int64_t row = begin; row < end; ++row) {
      totals[order ? order[row] : row] += products_of(factors, row).total();
    }
  }

  static void add_column_dots(const Products& factors, int64_t begin, int64_t end, double* totals) {
    for (int64_t first = begin; first < end; first += kRowsPerPartialSum) {
      R partial = {};
      for (int64_t row = first; row < end && row < first + kRowsPerPartialSum; ++row) {
        partial.add(products_of(factors, row));
      }
      T cells[R::kColumns];
      partial.store(cells);
      for (int column = 0; column < R::kColumns; ++column) totals[column] += cells[column];
    }
  }
};

// Walks up the row sizes, from one item, until it reaches `row_bytes`.
template <class T, bool Weighted, int Bytes = sizeof(T)>
Kernel choose(int row_bytes) {
  if constexpr (Bytes < kWidestRowBytes) {
    constexpr int kNextBytes = Bytes < kLineBytes ? 2 * Bytes : Bytes + kLineBytes;
    if (row_bytes > Bytes) return choose<T, Weighted, kNextBytes>(row_bytes);
  }
  using H = Hops<T, Bytes, Weighted>;
  return {move_cells<T, Bytes, true>,
          move_cells<T, Bytes, false>,
          H::hop_rows,
          H::add_tile,
          H::hop_from_sums,
          Dots<T, Bytes>::add_row_dots,
          Dots<T, Bytes>::add_column_dots};
}

}  // namespace

Kernel GFNN_KERNEL(int item_bytes, int row_bytes, bool weighted) {
  if (item_bytes == sizeof(float)) {
    return weighted ? choose<float, true>(row_bytes) : choose<float, false>(row_bytes);
  }
  return weighted ? choose<double, true>(row_bytes) : choose<double, false>(row_bytes);
}

}  // namespace gfnn
