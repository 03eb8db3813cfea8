#include "hop/tiling.h"

#include <algorithm>

namespace gfnn {
namespace {

// Slabs are larger than in a plan in rows, since a tile holds only a zone's share of one.
constexpr int64_t kSlabEntries = 1 << 17;
constexpr int64_t kMostSlabRows = 1 << 12;

// Finds a source's zone by multiplying with a reciprocal, which is exact for any 31-bit source
// (Lemire, Kaser and Kurz, "Faster Remainder by Direct Computation", 2019).
class ZoneFinder {
 public:
  explicit ZoneFinder(int zone_nodes) : reciprocal_(UINT64_MAX / 2 / zone_nodes + 1) {}
  int64_t operator()(uint32_t source) const {
    return static_cast<__uint128_t>(reciprocal_) * source >> 63;
  }

 private:
  uint64_t reciprocal_;
};

// A slab's tiles, with runs and segments counted from the slab's first.
struct SlabTiles {
  std::vector<TileOffsets> tiles;  // One for each zone.
  std::vector<Run> runs;
  std::vector<uint16_t> segment_rows;
};

// Tiles one slab in three phases. Its entries keep the stretch of the plan that its rows had.
class SlabTiler {
 public:
  SlabTiler(const Renumbered& matrix, const PlanShape& shape, int64_t first_row, int64_t end_row)
      : matrix_(matrix),
        shape_(shape),
        zone_of_(shape.zone_nodes),
        zones_(shape.zones()),
        first_row_(first_row),
        height_(end_row - first_row),
        first_entry_(matrix.indptr[first_row]),
        sources_(matrix.indptr[end_row] - first_entry_),
        lengths_(height_ * zones_),
        next_places_(height_ * zones_) {}

  // Phase 1: read the slab's sources, and count each row's edges from each zone.
  void measure_segments() {
    for (int64_t row = 0; row < height_; ++row) {
      matrix_.copy_sources(first_row_ + row, sources_.data() + start(row));
      int32_t* lengths = &lengths_[row * zones_];
      for (int64_t edge = start(row), end = start(row + 1); edge < end; ++edge) {
        ++lengths[zone_of_(sources_[edge])];
      }
    }
  }

  // Phase 2: sort each tile's segments into runs, which gives every segment its place.
  SlabTiles arrange_segments() {
    SlabTiles slab;
    int32_t place = 0;
    for (int64_t zone = 0; zone < zones_; ++zone) {
      const int64_t first_run = slab.runs.size(), first_segment = slab.segment_rows.size();
      append_runs(zone, slab);
      const int64_t run_count = slab.runs.size() - first_run;
      slab.tiles.push_back({first_run, run_count, first_segment, first_entry_ + place});
      for (size_t segment = first_segment; segment < slab.segment_rows.size(); ++segment) {
        const int64_t cell = slab.segment_rows[segment] * zones_ + zone;
        next_places_[cell] = place;
        place += lengths_[cell];
      }
    }
    slab.runs.shrink_to_fit();
    slab.segment_rows.shrink_to_fit();
    return slab;
  }

  // Phase 3: write each edge at the next place of its segment.
  void place_edges(PlanArrays& plan) {
    uint16_t* placed_sources = plan.sources.data() + first_entry_;
    const int64_t zone_nodes = shape_.zone_nodes;
    for (int64_t row = 0; row < height_; ++row) {
      const int32_t* sources = sources_.data() + start(row);
      int32_t* next_place = &next_places_[row * zones_];
      const auto place_source = [&](int64_t edge) {
        const int64_t zone = zone_of_(sources[edge]), place = next_place[zone]++;
        placed_sources[place] = sources[edge] - zone * zone_nodes;
        return first_entry_ + place;
      };
      if (shape_.weight_bytes) {
        matrix_.store_shares(first_row_ + row, plan.weights.data(), shape_.weight_bytes,
                             place_source);
      } else {
        const int64_t count = start(row + 1) - start(row);
        for (int64_t edge = 0; edge < count; ++edge) place_source(edge);
      }
    }
  }

 private:
  // Where a row starts among the slab's entries.
  int64_t start(int64_t row) const { return matrix_.indptr[first_row_ + row] - first_entry_; }

  // A counting sort of one tile's segments by length. A row without edges has no segment.
  void append_runs(int64_t zone, SlabTiles& slab) const {
    const auto length_of = [&](int64_t row) { return lengths_[row * zones_ + zone]; };
    int32_t longest = 0;
    for (int64_t row = 0; row < height_; ++row) longest = std::max(longest, length_of(row));
    std::vector<int32_t> counts(longest + 1), next_segment(longest + 1);
    for (int64_t row = 0; row < height_; ++row) ++counts[length_of(row)];

    int32_t segments = slab.segment_rows.size();
    for (int32_t length = 1; length <= longest; ++length) {
      if (counts[length]) slab.runs.push_back({length, counts[length]});
      next_segment[length] = segments;
      segments += counts[length];
    }
    slab.segment_rows.resize(segments);
    for (int64_t row = 0; row < height_; ++row) {
      if (length_of(row)) slab.segment_rows[next_segment[length_of(row)]++] = row;
    }
  }

  const Renumbered matrix_;
  const PlanShape shape_;
  const ZoneFinder zone_of_;
  const int64_t zones_, first_row_, height_, first_entry_;
  Buffer<int32_t> sources_;                     // Renumbered, in the order of the rows.
  std::vector<int32_t> lengths_, next_places_;  // Of the segments, by row and then by zone.
};

// Copies the slabs' runs and segments into the plan's flat arrays.
void join_slabs(const std::vector<SlabTiles>& slabs, int64_t zones, PlanArrays& plan, Team& team) {
  std::vector<int64_t> first_runs{0}, first_segments{0};
  for (const SlabTiles& slab : slabs) {
    first_runs.push_back(first_runs.back() + slab.runs.size());
    first_segments.push_back(first_segments.back() + slab.segment_rows.size());
  }
  plan.tiles.resize(zones * slabs.size());
  plan.runs = Buffer<Run>(first_runs.back());
  plan.segment_rows = Buffer<uint16_t>(first_segments.back() + kSegmentLookahead);
  std::fill_n(&plan.segment_rows[first_segments.back()], kSegmentLookahead, 0);
  team.for_each(slabs.size(), [&](int64_t index) {
    const SlabTiles& slab = slabs[index];
    std::copy(slab.runs.begin(), slab.runs.end(), &plan.runs[first_runs[index]]);
    std::copy(slab.segment_rows.begin(), slab.segment_rows.end(),
              &plan.segment_rows[first_segments[index]]);
    for (int64_t zone = 0; zone < zones; ++zone) {
      TileOffsets& tile = plan.tiles[zone * slabs.size() + index] = slab.tiles[zone];
      tile.first_run += first_runs[index];
      tile.first_segment += first_segments[index];
    }
  });
}

}  // namespace

void lay_tiles(const Renumbered& matrix, const PlanShape& shape, PlanArrays& plan, Team& team) {
  plan.slabs = split_rows(matrix.indptr, shape.rows, kSlabEntries, kMostSlabRows);
  plan.sources = Buffer<uint16_t>(shape.entries + kLongestLookahead);
  std::fill_n(&plan.sources[shape.entries], kLongestLookahead, 0);
  std::vector<SlabTiles> slabs(plan.slabs.size() - 1);
  team.for_each(slabs.size(), [&](int64_t slab) {
    SlabTiler tiler(matrix, shape, plan.slabs[slab], plan.slabs[slab + 1]);
    tiler.measure_segments();
    slabs[slab] = tiler.arrange_segments();
    tiler.place_edges(plan);
  });
  join_slabs(slabs, shape.zones(), plan, team);
}

int64_t tile_bytes(const PlanShape& shape) {
  const int64_t slabs = shape.entries / kSlabEntries + shape.rows / kMostSlabRows + 1;
  const int64_t tiles = slabs * shape.zones();
  const int64_t segments = std::min(shape.entries, shape.rows * shape.zones());
  // A tile's runs have different lengths, so r of them hold more than r^2 / 2 entries.
  const int64_t runs = std::min<int64_t>(segments, __builtin_sqrt(2.0 * shape.entries * tiles));
  const int64_t index = buffer_bytes(segments * sizeof(uint16_t)) +
                        buffer_bytes(runs * sizeof(Run)) + tiles * sizeof(TileOffsets);
  // The index is held twice while the slabs are joined.
  return buffer_bytes((shape.entries + kLongestLookahead) * sizeof(uint16_t)) + 2 * index;
}

}  // namespace gfnn
