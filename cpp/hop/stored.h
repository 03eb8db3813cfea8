// Converting between a panel's numbers and those that a matrix stores: float16, float32 or float64.
// Only kernel.cpp includes this, and each of its builds gets a private copy, as of row.h.
#pragma once

#include "hop/row.h"

namespace gfnn {
namespace {

// IEEE 754 binary16: a sign, 5 bits of exponent and 10 of fraction.
struct Half {
  uint16_t bits;
};

constexpr int kDroppedBits = 13;  // float32 has this many more bits of fraction.
constexpr uint32_t kHalfInfinity = 0x7c00, kHalfSign = 0x8000, kFloatInfinity = 0x7f800000;
constexpr uint32_t kBiasDifference = (127 - 15) << 23;
// Below the least normal float16, the fraction counts steps of this size.
constexpr float kLeastNormalHalf = 0x1p-14f, kHalfStep = 0x1p-24f;

template <class To, class From>
GFNN_INLINE To same_bits(From value) {
  To result;
  __builtin_memcpy(&result, &value, sizeof result);
  return result;
}

GFNN_INLINE float widened(Half half) {
  const uint32_t size = half.bits & ~kHalfSign, moved = size << kDroppedBits;
  float value = same_bits<float>(moved + kBiasDifference);
  if (value < kLeastNormalHalf) value = size * kHalfStep;
  if (size >= kHalfInfinity) value = same_bits<float>(moved | kFloatInfinity);
  return half.bits & kHalfSign ? -value : value;
}

// Rounds to the nearest value, and to the even one on a tie, as the F16C instruction does.
GFNN_INLINE Half narrowed(float value) {
  const float size = __builtin_fabsf(value);
  const uint32_t bits = same_bits<uint32_t>(size), sign = same_bits<uint32_t>(value) >> 16;
  const uint32_t rounding = (1 << (kDroppedBits - 1)) - 1 + (bits >> kDroppedBits & 1);
  uint32_t half = (bits - kBiasDifference + rounding) >> kDroppedBits;
  if (size < kLeastNormalHalf) half = __builtin_rintf(size / kHalfStep);
  if (half > kHalfInfinity) half = kHalfInfinity + (size != size);  // One more is a NaN.
  return {static_cast<uint16_t>(half | (sign & kHalfSign))};
}

constexpr int kHalvesPerInstruction = 8;

template <int Count, class From, class To>
GFNN_INLINE void convert(const From* from, To* to) {
  for (int i = 0; i < Count; ++i) to[i] = from[i];
}

template <int Count, class To>
GFNN_INLINE void convert(const Half* from, To* to) {
  int i = 0;
#ifdef __F16C__
  if constexpr (sizeof(To) == sizeof(float)) {
    for (; i + kHalvesPerInstruction <= Count; i += kHalvesPerInstruction) {
      const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i));
      _mm256_storeu_ps(to + i, _mm256_cvtph_ps(halves));
    }
  }
#endif
  for (; i < Count; ++i) to[i] = widened(from[i]);
}

template <int Count, class From>
GFNN_INLINE void convert(const From* from, Half* to) {
  int i = 0;
#ifdef __F16C__
  if constexpr (sizeof(From) == sizeof(float)) {
    for (; i + kHalvesPerInstruction <= Count; i += kHalvesPerInstruction) {
      const __m128i halves = _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT);
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to + i), halves);
    }
  }
#endif
  for (; i < Count; ++i) to[i] = narrowed(from[i]);
}

// A panel row from, or into, as many cells of a matrix's type, which lie side by side.
template <class R, class T, class Stored>
GFNN_INLINE R load_stored(const Stored* cells) {
  if constexpr (sizeof(Stored) == sizeof(T)) {
    return R::load(cells);
  } else {
    T values[R::kColumns];
    convert<R::kColumns>(cells, values);
    return R::load(values);
  }
}

template <class R, class T, class Stored>
GFNN_INLINE void store_as(const R& row, Stored* cells) {
  if constexpr (sizeof(Stored) == sizeof(T)) {
    row.store(cells);
  } else {
    T values[R::kColumns];
    row.store(values);
    convert<R::kColumns>(values, cells);
  }
}

}  // namespace
}  // namespace gfnn
