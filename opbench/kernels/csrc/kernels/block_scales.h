// Chooses the scales of a tile of blocks from their extremes, one block in each lane.
// docs/numerics.md has the arithmetic, and reference/_blocks.py the same steps in NumPy.
#pragma once

#include "kernels/block_tiles.h"
#include "kernels/minifloats.h"

namespace opbench::OPBENCH_TARGET {

template <class Type>
inline void choose_integer(Tile& tile, size_t at, float levels, bool is_symmetric) {
  const F32 above = load<F32>(tile.above + at), top = splat<F32>(levels), zero = splat<F32>(0.f);
  const F32 below = is_symmetric ? zero : load<F32>(tile.below + at);
  const F32 step = Type::round(above + below) / (is_symmetric ? top * 0.5f : top);
  const I32 bits =
      max(bits_of(with_plain_nan(Type::round(step))), bits_of(splat<F32>(Type::kLeastNormal)));
  const F32 scale = from_bits(bits);
  const F32 zero_point = clamp_floats(round_to_whole(Type::round(below / scale)), zero, top);
  store(tile.factors + at, Type::round(splat<F32>(1.f) / scale));
  store(tile.offsets + at, bits < kInfinityBits ? truncate(zero_point) : I32{});
  Type::write(reinterpret_cast<typename Type::Stored*>(tile.scales) + at, scale);
}

template <class Type>
inline void choose_fp8(Tile& tile, size_t at, float largest) {
  const F32 scale = with_plain_nan(Type::round(load<F32>(tile.above + at) / splat<F32>(largest)));
  store(tile.factors + at, scale);
  store(tile.offsets + at, bits_of(scale) == 0 ? I32{} : splat<I32>(kFp8Nan));
  store(tile.scales + at * sizeof(float), scale);
}

// ceil(log2(value)) + 127, where the logarithm has first been rounded to float32, as torchao's is.
inline I32 exponent_rounded_up(F32 value) {
  const I32 bits = bits_of(value), exponent = bits >> 23, mantissa = bits & 0x7fffff;
  const I32 excess = exponent == 0 ? max(2 * mantissa - 0x800000, I32{}) : mantissa;
  const F32 whole = to_float(exponent - 127);
  const F32 logarithm = whole + to_float(excess) * (0x1p-23f * 1.44269504f);
  return min(bits_of(logarithm) == bits_of(whole) ? exponent : exponent + 1, splat<I32>(254));
}

template <class Element>
inline void choose_mx(Tile& tile, size_t at, bool rounds_up) {
  const I32 size = load<I32>(tile.above + at);
  const auto is_nan = size > kInfinityBits;
  I32 code, factor;
  if (rounds_up) {
    code = exponent_rounded_up(from_bits(size) / splat<F32>(Element::kLargest));
    factor = bits_of(decode_e8m0(code == 0 ? splat<I32>(127) : 254 - code));
    factor = is_nan ? splat<I32>(kNanBits) : factor;
  } else {
    code = max((size >> 23) - Element::kLargestExponent, I32{});
    factor = is_nan ? I32{} : (254 - max(code, splat<I32>(1))) << 23;
  }
  store(tile.factors + at, factor);
  store(tile.offsets + at, splat<I32>(Element::kSign == 8 ? 0 : kFp8Nan));
  store_low_bytes(tile.scales + at, is_nan ? splat<I32>(255) : code);
}

inline void choose_nvfp4(Tile& tile, size_t at, float tensor_scale) {
  const F32 wanted = load<F32>(tile.above + at) / splat<F32>(E2M1::kLargest);
  const I32 size = size_bits(wanted / splat<F32>(tensor_scale));
  const I32 finite = E4M3::encode_size(max(size, splat<I32>(E4M3::kLeastNormalBits))) & 255;
  const I32 code = size > kInfinityBits ? splat<I32>(kFp8Nan) : finite;
  store(tile.factors + at, splat<F32>(1.f / tensor_scale) / decode_e4m3(code));
  store(tile.offsets + at, I32{});
  store_low_bytes(tile.scales + at, code);
}

}  // namespace opbench::OPBENCH_TARGET
