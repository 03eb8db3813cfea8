// One row of a panel or a block, held in vector registers. Only the two kernels include this, and
// the unnamed namespace gives each of their builds a private copy for its own instruction set.
#pragma once

#include "hop/kernel.h"

#ifdef __FMA__
#include <immintrin.h>
#endif

#define GFNN_INLINE inline __attribute__((always_inline))

namespace gfnn {
namespace {

#if defined(__AVX512F__)
constexpr int kRegisterBytes = 64;
#elif defined(__AVX2__)
constexpr int kRegisterBytes = 32;
#else
constexpr int kRegisterBytes = 16;
#endif

// The compiler's vector type of this size, or a plain number where only one fits.
template <class T, int Bytes>
struct Register {
  typedef T Type __attribute__((vector_size(Bytes), may_alias));
  typedef T Unaligned __attribute__((vector_size(Bytes), aligned(sizeof(T)), may_alias));
};
template <>
struct Register<float, 4> {
  using Type = float;
  using Unaligned = float;
};
template <>
struct Register<double, 8> {
  using Type = double;
  using Unaligned = double;
};

// factor * x + addend for a register of any size, rounded once where the CPU can do that.
template <class T, class Part>
GFNN_INLINE Part multiply_add(T factor, Part x, Part addend) {
#ifdef __FMA__
  if constexpr (sizeof(T) == sizeof(float)) {
    if constexpr (sizeof x == 4) return __builtin_fmaf(factor, x, addend);
    if constexpr (sizeof x == 8) {
      // Two floats have no instruction of their own, so they ride in the low half of a register.
      const auto widened = [](Part pair) { return (__m128)__m128i{(long long)pair, 0}; };
      return (Part)((__m128i)_mm_fmadd_ps(_mm_set1_ps(factor), widened(x), widened(addend)))[0];
    }
    if constexpr (sizeof x == 16) return _mm_fmadd_ps(_mm_set1_ps(factor), x, addend);
    if constexpr (sizeof x == 32) return _mm256_fmadd_ps(_mm256_set1_ps(factor), x, addend);
    if constexpr (sizeof x == 64) return _mm512_fmadd_ps(_mm512_set1_ps(factor), x, addend);
  } else {
    if constexpr (sizeof x == 8) return __builtin_fma(factor, x, addend);
    if constexpr (sizeof x == 16) return _mm_fmadd_pd(_mm_set1_pd(factor), x, addend);
    if constexpr (sizeof x == 32) return _mm256_fmadd_pd(_mm256_set1_pd(factor), x, addend);
    if constexpr (sizeof x == 64) return _mm512_fmadd_pd(_mm512_set1_pd(factor), x, addend);
  }
#else
  return factor * x + addend;
#endif
}

template <class T, int Bytes>
struct Row {
  static constexpr int kColumns = Bytes / sizeof(T);
  // The largest register that divides the row. `Bytes & -Bytes` is the lowest bit of the size.
  static constexpr int kPartBytes = Bytes % kRegisterBytes ? Bytes & -Bytes : kRegisterBytes;
  static constexpr int kParts = Bytes / kPartBytes;
  using Part = typename Register<T, kPartBytes>::Type;
  using UnalignedPart = typename Register<T, kPartBytes>::Unaligned;
  Part parts[kParts];

  static GFNN_INLINE Row load(const void* from) {
    Row row;
    for (int i = 0; i < kParts; ++i) row.parts[i] = static_cast<const UnalignedPart*>(from)[i];
    return row;
  }
  GFNN_INLINE void store(void* to) const {
    for (int i = 0; i < kParts; ++i) static_cast<UnalignedPart*>(to)[i] = parts[i];
  }
  GFNN_INLINE void add(const Row& other) {
    for (int i = 0; i < kParts; ++i) parts[i] += other.parts[i];
  }
  GFNN_INLINE void add(T factor, const Row& other) {
    for (int i = 0; i < kParts; ++i) parts[i] = multiply_add(factor, other.parts[i], parts[i]);
  }
  GFNN_INLINE Row times(T factor) const {
    Row row;
    for (int i = 0; i < kParts; ++i) row.parts[i] = factor * parts[i];
    return row;
  }
  GFNN_INLINE Row times(const Row& other) const {
    Row row;
    for (int i = 0; i < kParts; ++i) row.parts[i] = parts[i] * other.parts[i];
    return row;
  }
  GFNN_INLINE T total() const {
    Part folded = parts[0];
    for (int i = 1; i < kParts; ++i) folded += parts[i];
    T lanes[kPartBytes / sizeof(T)], sum = 0;
    __builtin_memcpy(lanes, &folded, kPartBytes);
    for (T lane : lanes) sum += lane;
    return sum;
  }
};

enum Access { kRead = 0, kWrite = 1 };

template <int Bytes, Access Purpose = kRead>
GFNN_INLINE void prefetch(const void* address) {
  for (int offset = 0; offset < Bytes; offset += kLineBytes) {
    __builtin_prefetch(static_cast<const char*>(address) + offset, Purpose);
  }
}

}  // namespace
}  // namespace gfnn
