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

  // Rounds half to even and saturates.
  static I32 encode(F32 value, I32 code_of_nan) {
    const I32 given = size_bits(value);
    const I32 size = min(given, splat<I32>((LargestCode << kShift) + kRebias));
    const I32 exponent = max(size & kInfinityBits, splat<I32>(kLeastNormalBits));
    // One unit in the last place of `anchor` is one step between codes, so the sum does the
    // rounding.
    const I32 anchor = exponent + (kShift << 23);
    const I32 steps = bits_of(from_bits(size) + from_bits(anchor)) - anchor;
    const I32 code = steps + ((exponent - kLeastNormalBits) >> kShift);
    return given > kInfinityBits ? code_of_nan : code | (bits_of(value) >> 31 & kSign);
  }

  static F32 decode(I32 code) {
    const I32 size = code & (kSign - 1);
    const I32 subnormal = bits_of(to_float(size) * (2.f / kOne / (1 << kBias)));
    I32 bits = size < kOne ? subnormal : (size << kShift) + kRebias;
    if constexpr (LargestCode + 1 < kSign) {
      bits = size > LargestCode ? size << kShift | kInfinityBits : bits;
    }
    return from_bits(bits | (I32(U32(code) << (31 - ExponentBits - MantissaBits)) & INT32_MIN));
  }
};

using E4M3 = Minifloat<4, 3, 0x7e>;
using E5M2 = Minifloat<5, 2, 0x7b>;
using E2M1 = Minifloat<2, 1, 7>;

constexpr int32_t kFp8Nan = 0x7f;

// The MX formats' scale: 2^(code - 127), or NaN for 255.
inline F32 decode_e8m0(I32 code) {
  const I32 power = max(code << 23, splat<I32>(1 << 22));
  return from_bits(code == 255 ? splat<I32>(kNanBits) : power);
}

}  // namespace opbench::OPBENCH_TARGET
