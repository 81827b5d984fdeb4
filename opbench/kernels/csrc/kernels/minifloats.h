// Floats of 8 and 4 bits, as codes in the lanes of an integer vector.
#pragma once

#include "kernels/floats.h"

namespace opbench::OPBENCH_TARGET {

// The codes above LargestCode are NaN, except that the first is infinity if its mantissa is clear.
template <int ExponentBits, int MantissaBits, int LargestCode>
struct Minifloat {
  static constexpr int kSign = 1 << (ExponentBits + MantissaBits), kOne = 1 << MantissaBits;
  static constexpr int kBias = (1 << (ExponentBits - 1)) - 1, kShift = 23 - MantissaBits;
  static constexpr int kLargestExponent = LargestCode / kOne - kBias;
  static constexpr float kLargest =
      float(kOne + LargestCode % kOne) / kOne * (1 << kLargestExponent);
  static constexpr int32_t kRebias = (127 - kBias) << 23, kLeastNormalBits = kRebias + (1 << 23);

  // The code is in the low byte. It rounds half to even and saturates, as does NaN.
  static I32 encode_size(I32 given) {
    const I32 size = I32(min(U32(given), splat<U32>(uint32_t{(LargestCode << kShift) + kRebias})));
    const I32 exponent = max(size & kInfinityBits, splat<I32>(kLeastNormalBits));
    // The last place of `anchor` is one step between codes, so the sum rounds and counts the steps.
    // Its low bits take the bias out of the exponent that is added next.
    const I32 anchor = exponent + ((kShift << 23) + (-(kLeastNormalBits >> kShift) & 255));
    return bits_of(from_bits(size) + from_bits(anchor)) + (exponent >> kShift);
  }

  // A code's bits, moved to their places in a float16, stand for its value divided by this.
  static constexpr float kOverFloat16 = 1 << (15 - kBias);

  static U16 to_float16(U16 codes) {
    constexpr int kSpare = 5 - ExponentBits;
    const I16 at_top = I16(codes << (15 - ExponentBits - MantissaBits));
    const U16 half = U16(at_top >> kSpare) & uint16_t(0x8000 | 0x7fff >> kSpare);
    if constexpr (ExponentBits != 4) return half;
    // Only the NaN code carries into the spare bit of the exponent.
    return half | ((half + 0x80) & 0x4000);
  }
};

using E4M3 = Minifloat<4, 3, 0x7e>;
using E5M2 = Minifloat<5, 2, 0x7b>;
using E2M1 = Minifloat<2, 1, 7>;

constexpr int32_t kFp8Nan = 0x7f;

// The code must fit a byte.
inline F32 decode_e4m3(I32 code) {
  uint16_t halves[kLanes];
  store_low_halves(reinterpret_cast<uint8_t*>(halves), as<U32>(E4M3::to_float16(as<U16>(code))));
  return load_float16(halves) * E4M3::kOverFloat16;
}

// The MX formats' scale: 2^(code - 127), or NaN for 255.
inline F32 decode_e8m0(I32 code) {
  const I32 power = max(code << 23, splat<I32>(1 << 22));
  return from_bits(code == 255 ? splat<I32>(kNanBits) : power);
}

}  // namespace opbench::OPBENCH_TARGET
