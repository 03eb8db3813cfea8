#include "graph/id_table.h"

#include <algorithm>
#include <stdexcept>

#include "support/random.h"

namespace gfnn {
namespace {

constexpr int32_t kEmpty = -1;
constexpr int64_t kLeastRoom = 256;
// A look-up misses the cache twice. Its slot is fetched first, and the id that it names later.
constexpr int64_t kSlotLookahead = 32, kIdLookahead = 16;

}  // namespace

int64_t IdTable::home_of(int64_t id) const { return mix(id) & (slots_.size() - 1); }

int32_t& IdTable::slot_of(int64_t id) const {
  int64_t place = home_of(id);
  while (slots_[place] != kEmpty && ids_[slots_[place]] != id) {
    place = (place + 1) & (slots_.size() - 1);
  }
  return slots_[place];
}

void IdTable::grow() {
  slots_ = Buffer<int32_t>();  // Its memory is needed first.
  Buffer<int64_t> larger(std::max(2 * size_, kLeastRoom));
  std::copy_n(ids_.data(), size_, larger.data());
  ids_ = std::move(larger);
  slots_ = Buffer<int32_t>(2 * ids_.size());
  std::fill_n(slots_.data(), slots_.size(), kEmpty);
  for (int64_t number = 0; number < size_; ++number) slot_of(ids_[number]) = number;
}

void IdTable::number(const int64_t* ids, int64_t count, int32_t* numbers) {
  for (int64_t i = 0; i < count; ++i) {
    if (i + kSlotLookahead < count) {
      __builtin_prefetch(&slots_[home_of(ids[i + kSlotLookahead])]);
      __builtin_prefetch(&ids_[std::max(slots_[home_of(ids[i + kIdLookahead])], 0)]);
    }
    if (size_ == ids_.size()) grow();
    int32_t& slot = slot_of(ids[i]);
    if (slot == kEmpty) {
      if (size_ == INT32_MAX) throw std::length_error("a graph has at most 2,147,483,647 nodes");
      ids_[size_] = ids[i];
      slot = size_++;
    }
    numbers[i] = slot;
  }
}

}  // namespace gfnn
