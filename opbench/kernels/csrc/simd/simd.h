// The vector types of the instruction set being compiled, and helpers common to all of them.
// Arithmetic and comparisons come from the compiler's vector extension.
//
// Code that includes this must not use standard-library templates: the linker keeps one copy of
// each, and might hand an AVX copy to code that runs on any CPU.
#pragma once

#include <cstring>

#include OPBENCH_SIMD_HEADER

namespace opbench::OPBENCH_TARGET {

constexpr size_t kLanes = sizeof(F32) / sizeof(float);
constexpr size_t kLanes64 = sizeof(F64) / sizeof(double);

// Two of these lanes share the place of a 32-bit one. The first is its low half.
using I16 = int16_t __attribute__((vector_size(sizeof(I32))));
using U16 = uint16_t __attribute__((vector_size(sizeof(I32))));

// Four float vectors narrow to one vector of bytes.
constexpr size_t kBlock = 4 * kLanes;

template <class Vector>
inline Vector load(const void* from) {
  Vector value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class Vector>
inline void store(void* to, Vector value) {
  std::memcpy(to, &value, sizeof value);
}

template <class Vector, class Lane>
inline Vector splat(Lane value) {
  return value - Vector{};
}

template <class T>
inline T min(T a, T b) {
  return a < b ? a : b;
}

template <class T>
inline T max(T a, T b) {
  return a > b ? a : b;
}

template <class Mask, class T>
inline T select(Mask mask, T a, T b) {
  return mask ? a : b;
}

// The same bits as another type of vector.
template <class To, class From>
inline To as(From value) {
  static_assert(sizeof(To) == sizeof(From));
  return load<To>(&value);
}

// Halves the number of lanes, again and again, by keeping the larger of two neighbours. With as
// many vectors as lanes, lane i of the result is the largest of vector(i). A lane is one or two
// Lanes.
template <class Lanes, size_t Count, class Vector>
[[gnu::always_inline]] inline I32 fold_each(Vector vector, size_t first = 0) {
  if constexpr (Count == 1) {
    return as<I32>(vector(first));
  } else {
    const I32 a = fold_each<Lanes, Count / 2>(vector, first);
    const I32 b = fold_each<Lanes, Count / 2>(vector, first + Count / 2);
    return as<I32>(max(as<Lanes>(even_lanes(a, b)), as<Lanes>(odd_lanes(a, b))));
  }
}

// Swaps the vectors and the lanes of kLanes vectors. An instruction set may have its own.
template <class Vector>
[[gnu::always_inline]] inline void transpose(Vector* rows) {
#pragma GCC unroll 4
  for (size_t done = 1; done < kLanes; done *= 2) {
    I32 next[kLanes];
    for (size_t i = 0; i < kLanes / 2; ++i) {
      next[i] = even_lanes(rows[2 * i], rows[2 * i + 1]);
      next[i + kLanes / 2] = odd_lanes(rows[2 * i], rows[2 * i + 1]);
    }
    for (size_t i = 0; i < kLanes; ++i) rows[i] = next[i];
  }
}

// An address past the end of the array is harmless.
inline void prefetch(const void* from, uintptr_t bytes_ahead) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(from) + bytes_ahead));
}

// Calls body(i) for blocks of Size that cover [0, count), which must hold at least one. The last
// block overlaps the one before, so body must be safe to repeat.
template <size_t Size, class Body>
inline void for_each_block(size_t count, Body body) {
  size_t i = 0;
  for (; i + Size <= count; i += Size) body(i);
  if (i < count) body(count - Size);
}

// Calls body(in, out, i) to map each block at i. Less than a block goes through padded copies.
template <class In, class Out, class Body>
inline void map_blocks(const In* in, Out* out, size_t count, Body body) {
  if (count >= kBlock) return for_each_block<kBlock>(count, [=](size_t i) { body(in, out, i); });
  In padded_in[kBlock] = {};
  Out padded_out[kBlock];
  std::memcpy(padded_in, in, count * sizeof(In));
  body(padded_in, padded_out, 0);
  std::memcpy(out, padded_out, count * sizeof(Out));
}

// A vector from `from`, with zeros in place of whatever lies at or past `end`.
inline U32 load_before(const uint8_t* from, const uint8_t* end) {
  if (__builtin_expect(static_cast<size_t>(end - from) >= kBlock, 1)) return load<U32>(from);
  uint8_t padded[kBlock] = {};
  std::memcpy(padded, from, static_cast<size_t>(end - from));
  return load<U32>(padded);
}

// Stores as much of the vector as fits before `end`.
inline void store_before(uint8_t* to, const uint8_t* end, U32 value) {
  if (__builtin_expect(static_cast<size_t>(end - to) >= kBlock, 1)) return store(to, value);
  uint8_t bytes[kBlock];
  store(bytes, value);
  std::memcpy(to, bytes, static_cast<size_t>(end - to));
}

}  // namespace opbench::OPBENCH_TARGET
