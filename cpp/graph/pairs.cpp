// A radix sort in two stages, both of which stay in cache. The first deals the entries into buckets
// of consecutive rows. The second sorts each bucket on its own, least significant digit first.
#include "graph/pairs.h"

#include <algorithm>
#include <stdexcept>
#include <type_traits>

#include "support/counting_sort.h"

namespace gfnn {
namespace {

constexpr int64_t kPairsPerTask = 1 << 20;
constexpr int64_t kBucketEntries = 1 << 14;  // A bucket of this size is sorted within the cache.
constexpr int64_t kMostBuckets = 1 << 11;    // Dealing keeps a cache line open for each bucket.
constexpr int kDigitBits = 11;
constexpr int kMostRowBits = 15;  // What a tag has room for.

// A tag is an entry's row within its bucket, followed by a bit that marks a mirror image.
using Tag = uint16_t;

struct Entry {
  uint32_t column;
  Tag tag;

  int row() const { return tag >> 1; }
  int mirror_bit() const { return tag & 1; }
  bool is_edge() const { return true; }
  int64_t key() const { return int64_t{row()} << 32 | column; }
};
struct WeightedEntry : Entry {
  double weight;

  bool is_edge() const { return weight != 0; }
};

// Bucket b holds the 2^row_bits rows from b << row_bits on, at starts[b] up to starts[b + 1].
struct Buckets {
  int row_bits;
  std::vector<int64_t> starts;
  OwnedCsr graph;  // Its indptr is not yet set.
  Buffer<Tag> tags;
};

int choose_row_bits(const Pairs& pairs) {
  const int64_t wanted = std::min(2 * pairs.count / kBucketEntries + 1, kMostBuckets);
  int bits = 0;
  while (bits < kMostRowBits && pairs.rows >> bits >= wanted) ++bits;
  return bits;
}

// Calls visit(row, column, pair, is_mirror_image) for the entries of these pairs.
template <class Visit>
void for_entries(const Pairs& pairs, int64_t begin, int64_t end, Visit visit) {
  const uint32_t first_row = pairs.first_row, rows = pairs.rows;
  for (int64_t pair = begin; pair < end; ++pair) {
    const int32_t source = pairs.sources[pair], target = pairs.targets[pair];
    // Seen as unsigned, a row before the first is huge.
    const uint32_t row = source - first_row, mirror_row = target - first_row;
    if (row < rows) visit(row, target, pair, false);
    if (pairs.mirror && target != source && mirror_row < rows)
      visit(mirror_row, source, pair, true);
  }
}

Buckets deal_into_buckets(const Pairs& pairs, Team& team) {
  const int bits = choose_row_bits(pairs);
  const int64_t bucket_count = (pairs.rows + (1 << bits) - 1) >> bits;
  const int64_t task_count = (pairs.count + kPairsPerTask - 1) / kPairsPerTask;

  std::vector<int64_t> counts(task_count * bucket_count);  // By task, then by bucket.
  team.for_ranges(pairs.count, kPairsPerTask, [&](int64_t begin, int64_t end) {
    int64_t* count = &counts[begin / kPairsPerTask * bucket_count];
    for_entries(pairs, begin, end, [&](int32_t row, auto...) { ++count[row >> bits]; });
  });

  // Within a bucket, each task gets a stretch of its own, so that tasks can write at the same time.
  std::vector<int64_t> next_places(counts.size()), starts{0};
  int64_t entries = 0;
  for (int64_t bucket = 0; bucket < bucket_count; ++bucket) {
    for (int64_t task = 0; task < task_count; ++task) {
      next_places[task * bucket_count + bucket] = entries;
      entries += counts[task * bucket_count + bucket];
    }
    starts.push_back(entries);
  }

  OwnedCsr graph(pairs.rows, entries, pairs.weights);
  Buffer<Tag> tags(entries);
  team.for_ranges(pairs.count, kPairsPerTask, [&](int64_t begin, int64_t end) {
    int64_t* next_place = &next_places[begin / kPairsPerTask * bucket_count];
    for_entries(pairs, begin, end, [&](int32_t row, int32_t column, int64_t pair, bool mirrored) {
      const int64_t place = next_place[row >> bits]++;
      graph.indices[place] = column;
      tags[place] = (row & ((1 << bits) - 1)) << 1 | mirrored;
      if (pairs.weights) graph.weights[place] = pairs.weights[pair];
    });
  });
  return {bits, std::move(starts), std::move(graph), std::move(tags)};
}

template <class E>
void sort_by_row_and_column(std::vector<E>& entries, int rows, int64_t columns) {
  const auto before = [](const E& a, const E& b) { return a.key() < b.key(); };
  if (std::is_sorted(entries.begin(), entries.end(), before)) return;
  std::vector<E> sorted;
  const int64_t digits = std::min<int64_t>(1 << kDigitBits, columns);
  for (int shift = 0; (columns - 1) >> shift; shift += kDigitBits) {
    const auto digit = [=](const E& entry) {
      return entry.column >> shift & ((1 << kDigitBits) - 1);
    };
    counting_sort<int64_t>(entries, digits, digit, sorted);
    entries.swap(sorted);
  }
  counting_sort<int64_t>(entries, rows, [](const E& entry) { return entry.row(); }, sorted);
  entries.swap(sorted);
}

// Counts the cells that hold mirror images only. It is shown the sorted entries one by one.
class OneWayCounter {
 public:
  template <class E>
  void add(const E& entry, bool ends_cell) {
    // Mirror images come in no order, so a branch on them would be mispredicted half the time.
    if (entry.is_edge()) seen_ |= kListed << entry.mirror_bit();
    if (!ends_cell) return;
    count += seen_ == kMirrored;
    seen_ = 0;
  }

  int64_t count = 0;

 private:
  static constexpr int kListed = 1, kMirrored = kListed << 1;
  int seen_ = 0;
};

// Sorts one bucket in place, sets the ends of its rows, and returns its count of one-way edges.
template <class E>
int64_t sort_bucket(Buckets& buckets, int64_t bucket, int64_t columns) {
  constexpr bool kWeighted = std::is_same_v<E, WeightedEntry>;
  OwnedCsr& graph = buckets.graph;
  const int64_t begin = buckets.starts[bucket], first_row = bucket << buckets.row_bits;
  const int rows = std::min<int64_t>(1 << buckets.row_bits, graph.nodes() - first_row);

  std::vector<E> entries(buckets.starts[bucket + 1] - begin);
  for (size_t i = 0; i < entries.size(); ++i) {
    entries[i].column = graph.indices[begin + i];
    entries[i].tag = buckets.tags[begin + i];
    if constexpr (kWeighted) entries[i].weight = graph.weights[begin + i];
  }
  sort_by_row_and_column(entries, rows, columns);

  int64_t* row_ends = &graph.indptr[first_row + 1];
  std::fill_n(row_ends, rows, begin);
  OneWayCounter one_way;
  for (size_t i = 0; i < entries.size(); ++i) {
    graph.indices[begin + i] = entries[i].column;
    if constexpr (kWeighted) graph.weights[begin + i] = entries[i].weight;
    row_ends[entries[i].row()] = begin + i + 1;
    one_way.add(entries[i], i + 1 == entries.size() || entries[i].key() != entries[i + 1].key());
  }
  // An empty row ends where the row before it does.
  for (int row = 1; row < rows; ++row) row_ends[row] = std::max(row_ends[row], row_ends[row - 1]);
  return one_way.count;
}

}  // namespace

GroupedPairs group_pairs(const Pairs& pairs, Team& team) {
  Buckets buckets = deal_into_buckets(pairs, team);
  buckets.graph.indptr[0] = 0;
  const auto sort = pairs.weights ? sort_bucket<WeightedEntry> : sort_bucket<Entry>;
  std::atomic<int64_t> one_way{0};
  team.for_each(buckets.starts.size() - 1,
                [&](int64_t index) { one_way += sort(buckets, index, pairs.nodes); });
  return {std::move(buckets.graph), one_way};
}

void shelve_pairs(const Pairs& pairs, const Shelves& shelves) {
  // A binary search without branches, which random rows would mispredict.
  const auto range_of = [&](int32_t row) {
    int64_t range = 0;
    for (int64_t count = shelves.ranges; count > 1; count -= count / 2) {
      range += (shelves.first_rows[range + count / 2] <= row) * (count / 2);
    }
    return range;
  };
  const auto shelve = [&](int64_t pair, int64_t range) {
    const uint64_t place = shelves.next_places[range]++;
    if (place >= static_cast<uint64_t>(shelves.capacity)) {
      throw std::invalid_argument("there are more pairs than were counted");
    }
    shelves.sources[place] = pairs.sources[pair];
    shelves.targets[place] = pairs.targets[pair];
    if (pairs.weights) shelves.weights[place] = pairs.weights[pair];
  };
  for (int64_t pair = 0; pair < pairs.count; ++pair) {
    const int64_t first = range_of(pairs.sources[pair]), second = range_of(pairs.targets[pair]);
    shelve(pair, first);
    if (second != first) shelve(pair, second);
  }
}

}  // namespace gfnn
