// One lane: the portable path, and the list of what every instruction set provides.
#pragma once

#include "simd/soft_float16.h"
#include "types.h"

namespace opbench::scalar {

using F32 = float;
using I32 = int32_t;
using U32 = uint32_t;
using F64 = double;
using U8 = uint8_t;
using I8 = int8_t;

constexpr bool kFlushesDenormals = false;

inline I32 truncate(F32 value) { return static_cast<I32>(value); }

// For values from 0 to 2^31.
inline F64 floor_nonnegative(F64 value) { return static_cast<int32_t>(value); }

// Rounds half to even. NaN gives 0, and beyond +-1024 only the sign and "at least 1024" hold,
// which is all that an 8-bit result can depend on.
inline I32 round_for_bytes(F32 value) {
  if (value != value) return 0;
  value = value < 1024.f ? value : 1024.f;
  value = value > -1024.f ? value : -1024.f;
  return static_cast<I32>(__builtin_lrintf(value));
}

// clamp(rne(value) + offset) over the whole int32 range; NaN gives offset.
inline I32 round_add_saturate(F32 value, I32 offset) {
  if (value != value) return offset;
  value = value < 0x1p33f ? value : 0x1p33f;
  value = value > -0x1p33f ? value : -0x1p33f;
  const int64_t sum = __builtin_llrintf(value) + offset;
  return static_cast<I32>(sum < INT32_MIN ? INT32_MIN : sum > INT32_MAX ? INT32_MAX : sum);
}

// Four vectors, in any form that keeps values up to +-1024 and the sign of larger ones.
struct Words {
  I32 values[4];
};

inline Words to_words(const I32 (&values)[4]) {
  return {{values[0], values[1], values[2], values[3]}};
}

inline Words operator+(Words a, Words b) {
  for (int i = 0; i < 4; ++i) a.values[i] += b.values[i];
  return a;
}

inline Words round_to_words(const F32 (&values)[4]) {
  Words words;
  for (int i = 0; i < 4; ++i) words.values[i] = round_for_bytes(values[i]);
  return words;
}

// Stores them in order, saturating to the byte type.
template <class Byte>
inline void store_bytes(Byte* out, Words words) {
  constexpr I32 lo = Byte(-1) < 0 ? -128 : 0, hi = lo + 255;
  for (int i = 0; i < 4; ++i) {
    const I32 raised = words.values[i] < lo ? lo : words.values[i];
    out[i] = static_cast<Byte>(raised > hi ? hi : raised);
  }
}

// As round_for_bytes. Vector paths may assume a value of less than 2^30 in size.
inline I32 round_tame(F32 value) { return round_for_bytes(value); }

inline F32 to_float(I32 value) { return static_cast<F32>(value); }
inline F32 to_float(U32 value) { return static_cast<F32>(value); }

// One byte for each lane.
template <class Byte>
inline I32 load_bytes(const Byte* from) {
  return *from;
}

// Two bytes from each lane: its low 16 bits.
inline void store_low_halves(uint8_t* out, U32 value) {
  out[0] = static_cast<uint8_t>(value);
  out[1] = static_cast<uint8_t>(value >> 8);
}

// Two bytes for each lane, as an unsigned number.
inline U32 load_halves(const uint16_t* from) { return *from; }

inline F32 load_float16(const uint16_t* from) { return from_float16(*from); }
inline void store_float16(uint16_t* out, F32 value) { *out = to_float16(value); }

// One byte from each lane: its low 8 bits.
inline void store_low_bytes(uint8_t* out, I32 value) { *out = static_cast<uint8_t>(value); }

// Two bytes from each lane of `a`, and then of `b`: the high 16 bits.
inline void store_high_halves(uint16_t* out, U32 a, U32 b) {
  out[0] = static_cast<uint16_t>(a >> 16), out[1] = static_cast<uint16_t>(b >> 16);
}

// The lanes at even, or odd, positions: first a's and then b's.
inline I32 even_lanes(I32 a, I32) { return a; }
inline I32 odd_lanes(I32, I32 b) { return b; }

// Two bytes for each lane, each as an unsigned number of 16 bits, and the way back.
inline U32 load_byte_pairs(const uint8_t* from) { return from[0] | U32{from[1]} << 16; }

inline void store_byte_pairs(uint8_t* out, U32 value) {
  out[0] = static_cast<uint8_t>(value), out[1] = static_cast<uint8_t>(value >> 16);
}

// Rounds half to even.
inline F32 round_to_whole(F32 value) { return __builtin_rintf(value); }

// NaN gives `lo`.
inline F32 clamp_floats(F32 value, F32 lo, F32 hi) {
  value = value > lo ? value : lo;
  return value < hi ? value : hi;
}

// Lanes whose total is the total of all the bytes.
inline U32 sum_bytes(U32 value) {
  const U32 pairs = (value & 0x00ff00ff) + (value >> 8 & 0x00ff00ff);
  return (pairs & 0xffff) + (pairs >> 16);
}

inline uint32_t sum_lanes(U32 value) { return value; }

// Calls use(function) with a function that looks up each byte of a U8 in 256 entries.
template <class Use>
inline void with_table(const uint8_t* entries, Use use) {
  use([entries](U8 index) { return entries[index]; });
}

}  // namespace opbench::scalar
