// Numbers whole-number ids from 0, in the order in which they first appear.
#pragma once

#include <cstdint>

#include "support/buffer.h"

namespace gfnn {

// A hash table with linear probing. A slot holds only a number, and the id is looked up by that, so
// the table takes from 16 to 32 bytes for each id.
class IdTable {
 public:
  IdTable() { grow(); }

  // Writes the number of each id. It throws if they would no longer fit 31 bits.
  void number(const int64_t* ids, int64_t count, int32_t* numbers);

  int64_t size() const { return size_; }
  const int64_t* ids() const { return ids_.data(); }  // By number.

 private:
  int32_t& slot_of(int64_t id) const;
  int64_t home_of(int64_t id) const;
  void grow();

  Buffer<int32_t> slots_;  // Their count is a power of two, and at most half of them are in use.
  Buffer<int64_t> ids_;
  int64_t size_ = 0;
};

}  // namespace gfnn
