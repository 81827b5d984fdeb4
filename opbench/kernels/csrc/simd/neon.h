// 128-bit Arm, for aarch64 and armv7. scalar.h says what each function does.
//
// armv7's NEON has no rounding conversion, division or doubles, and flushes denormals. For that
// last reason GCC will not use it for float operators, so F32 brings its own.
#pragma once

#include <arm_neon.h>

#include "simd/soft_float16.h"
#include "types.h"

namespace opbench::neon {

using I32 = int32x4_t;
using U32 = uint32x4_t;
using U8 = uint8x16_t;
using I8 = int8x16_t;

struct F32 {
  F32() = default;
  F32(float32x4_t given) : lanes(given) {}
  F32(float value) : lanes(vdupq_n_f32(value)) {}
  float32x4_t lanes;
};

inline F32 operator+(F32 a, F32 b) { return vaddq_f32(a.lanes, b.lanes); }
inline F32 operator-(F32 a, F32 b) { return vsubq_f32(a.lanes, b.lanes); }
inline F32 operator*(F32 a, F32 b) { return vmulq_f32(a.lanes, b.lanes); }
inline auto operator<(F32 a, F32 b) { return a.lanes < b.lanes; }
inline auto operator>(F32 a, F32 b) { return a.lanes > b.lanes; }
inline auto operator==(F32 a, F32 b) { return a.lanes == b.lanes; }

template <class Mask>
inline F32 select(Mask mask, F32 a, F32 b) {
  return mask ? a.lanes : b.lanes;
}

// Arm's conversions saturate, and turn NaN into 0.
inline I32 truncate(F32 value) { return vcvtq_s32_f32(value.lanes); }

#ifdef __aarch64__

using F64 = float64x2_t;
constexpr bool kFlushesDenormals = false;

inline F32 operator/(F32 a, F32 b) { return vdivq_f32(a.lanes, b.lanes); }
inline F64 floor_nonnegative(F64 value) { return vrndmq_f64(value); }
inline F32 round_to_whole(F32 value) { return vrndnq_f32(value.lanes); }
inline I32 round_tame(F32 value) { return vcvtnq_s32_f32(value.lanes); }
inline uint32_t sum_lanes(U32 value) { return vaddvq_u32(value); }

inline F32 load_float16(const uint16_t* from) {
  return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

inline void store_float16(uint16_t* out, F32 value) {
  vst1_u16(out, vreinterpret_u16_f16(vcvt_f16_f32(value.lanes)));
}

template <class Use>
inline void with_table(const uint8_t* entries, Use use) {
  uint8x16x4_t parts[4];
  for (int i = 0; i < 16; ++i) parts[i / 4].val[i % 4] = vld1q_u8(entries + 16 * i);
  use([&parts](U8 index) {
    U8 found = vqtbl4q_u8(parts[0], index);
    for (int i = 1; i < 4; ++i) found = vqtbx4q_u8(found, parts[i], index -= vdupq_n_u8(64));
    return found;
  });
}

#else

using F64 = double;
constexpr bool kFlushesDenormals = true;

inline F32 operator/(F32 a, F32 b) {
  for (int i = 0; i < 4; ++i) a.lanes[i] /= b.lanes[i];
  return a;
}

inline F64 floor_nonnegative(F64 value) { return static_cast<int32_t>(value); }

// Adding 2^23, with the value's sign, leaves no room for a fraction. Larger values have none.
inline F32 round_to_whole(F32 value) {
  const float32x4_t limit = vdupq_n_f32(0x1p23f);
  const F32 shift = vbslq_f32(vdupq_n_u32(0x80000000), value.lanes, limit);
  return vbslq_f32(vcaltq_f32(value.lanes, limit), (value + shift - shift).lanes, value.lanes);
}

inline I32 round_tame(F32 value) { return truncate(round_to_whole(value)); }

inline uint32_t sum_lanes(U32 value) {
  const uint32x2_t halves = vadd_u32(vget_low_u32(value), vget_high_u32(value));
  return vget_lane_u32(vpadd_u32(halves, halves), 0);
}

inline F32 load_float16(const uint16_t* from) {
  return float32x4_t{from_float16(from[0]), from_float16(from[1]), from_float16(from[2]),
                     from_float16(from[3])};
}

inline void store_float16(uint16_t* out, F32 value) {
  for (int i = 0; i < 4; ++i) out[i] = to_float16(value.lanes[i]);
}

template <class Use>
inline void with_table(const uint8_t* entries, Use use) {
  use([entries](U8 index) {
    uint8x8_t low = vdup_n_u8(0), high = low;
    for (int at = 0; at < 256; at += 32, index -= vdupq_n_u8(32)) {
      uint8x8x4_t part;
      for (int i = 0; i < 4; ++i) part.val[i] = vld1_u8(entries + at + 8 * i);
      low = vtbx4_u8(low, part, vget_low_u8(index));
      high = vtbx4_u8(high, part, vget_high_u8(index));
    }
    return vcombine_u8(low, high);
  });
}

#endif

// The rounded value may need 33 bits, so it goes in as two halves, each added with saturation.
inline I32 round_add_saturate(F32 value, I32 offset) {
  const F32 whole = round_to_whole(value);
  const I32 half = truncate(whole * 0.5f);
  const I32 rest = vbslq_s32(vcaltq_f32(whole.lanes, vdupq_n_f32(0x1p25f)),
                             vqsubq_s32(truncate(whole), half), half);
  const I32 sum = vqaddq_s32(vqaddq_s32(offset, half), rest);
  // From 2^32 up, a half has itself saturated, and the sum is past the range whatever the offset.
  return vbslq_s32(vcageq_f32(whole.lanes, vdupq_n_f32(0x1p32f)), half, sum);
}

struct Words {
  int16x8_t ab, cd;
};

inline Words to_words(const I32 (&values)[4]) {
  return {vcombine_s16(vqmovn_s32(values[0]), vqmovn_s32(values[1])),
          vcombine_s16(vqmovn_s32(values[2]), vqmovn_s32(values[3]))};
}

inline Words operator+(Words a, Words b) {
  return {vqaddq_s16(a.ab, b.ab), vqaddq_s16(a.cd, b.cd)};
}

inline Words round_to_words(const F32 (&values)[4]) {
  return to_words(
      {round_tame(values[0]), round_tame(values[1]), round_tame(values[2]), round_tame(values[3])});
}

template <class Byte>
inline void store_bytes(Byte* out, Words words) {
  const auto [ab, cd] = words;
  if constexpr (Byte(-1) < 0) {
    vst1q_s8(out, vcombine_s8(vqmovn_s16(ab), vqmovn_s16(cd)));
  } else {
    vst1q_u8(out, vcombine_u8(vqmovun_s16(ab), vqmovun_s16(cd)));
  }
}

inline F32 to_float(I32 value) { return vcvtq_f32_s32(value); }
inline F32 to_float(U32 value) { return vcvtq_f32_u32(value); }

template <class Byte>
inline I32 load_bytes(const Byte* from) {
  uint32_t four;
  __builtin_memcpy(&four, from, sizeof four);
  const uint8x8_t bytes = vreinterpret_u8_u32(vdup_n_u32(four));
  const int16x8_t wide =
      Byte(-1) < 0 ? vmovl_s8(vreinterpret_s8_u8(bytes)) : vreinterpretq_s16_u16(vmovl_u8(bytes));
  return vmovl_s16(vget_low_s16(wide));
}

inline void store_low_halves(uint8_t* out, U32 value) {
  vst1_u8(out, vreinterpret_u8_u16(vmovn_u32(value)));
}

inline U32 load_halves(const uint16_t* from) { return vmovl_u16(vld1_u16(from)); }

inline void store_low_bytes(uint8_t* out, I32 value) {
  const int16x4_t halves = vmovn_s32(value);
  const int32_t four =
      vget_lane_s32(vreinterpret_s32_s8(vmovn_s16(vcombine_s16(halves, halves))), 0);
  __builtin_memcpy(out, &four, sizeof four);
}

inline void store_high_halves(uint16_t* out, U32 a, U32 b) {
  vst1q_u16(out, vuzpq_u16(vreinterpretq_u16_u32(a), vreinterpretq_u16_u32(b)).val[1]);
}

inline I32 even_lanes(I32 a, I32 b) { return vuzpq_s32(a, b).val[0]; }
inline I32 odd_lanes(I32 a, I32 b) { return vuzpq_s32(a, b).val[1]; }

inline U32 load_byte_pairs(const uint8_t* from) {
  return vreinterpretq_u32_u16(vmovl_u8(vld1_u8(from)));
}

inline void store_byte_pairs(uint8_t* out, U32 value) {
  vst1_u8(out, vmovn_u16(vreinterpretq_u16_u32(value)));
}

inline F32 clamp_floats(F32 value, F32 lo, F32 hi) {
  return vminq_f32(vbslq_f32(vcgtq_f32(value.lanes, lo.lanes), value.lanes, lo.lanes), hi.lanes);
}

inline U32 sum_bytes(U32 value) { return vpaddlq_u16(vpaddlq_u8(vreinterpretq_u8_u32(value))); }

}  // namespace opbench::neon
