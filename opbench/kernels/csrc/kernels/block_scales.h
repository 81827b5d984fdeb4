// Chooses the scales of a tile of blocks from their extremes, one block in each lane.
// docs/numerics.md has the arithmetic, and reference/_blocks.py the same steps in NumPy.
#pragma once

#include "kernels/block_tiles.h"
#include "kernels/minifloats.h"

namespace opbench::OPBENCH_TARGET {

template <class Type, class Scale>
inline void choose_integer(Tile& tile, size_t at, const BlockPlan& plan) {
  const bool is_symmetric = plan.format.lowest < 0;
  const F32 top = splat<F32>(float(plan.format.highest - plan.format.lowest));
  const F32 above = load<F32>(tile.above + at), zero = splat<F32>(0.f);
  const F32 below = is_symmetric ? zero : load<F32>(tile.below + at);
  const F32 wanted = Type::round(above + below) / (is_symmetric ? top * 0.5f : top);
  const F32 step = from_bits(
      max(bits_of(with_plain_nan(Type::round(wanted))), bits_of(splat<F32>(plan.least_scale))));
  const F32 zero_point = clamp_floats(round_to_whole(Type::round(below / step)), zero, top);
  const F32 scale = Scale::round(step);
  store(tile.factors + at, Scale::round(splat<F32>(1.f) / scale));
  store(tile.offsets + at, bits_of(scale) < kInfinityBits ? truncate(zero_point) : I32{});
  Scale::write(reinterpret_cast<typename Scale::Stored*>(tile.scales) + at, scale);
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

template <class Code>
inline void choose_mx(Tile& tile, size_t at, bool rounds_up) {
  const I32 size = load<I32>(tile.above + at);
  const auto is_nan = size > kInfinityBits;
  I32 code, factor;
  if (rounds_up) {
    code = exponent_rounded_up(from_bits(size) / splat<F32>(Code::kLargest));
    factor = bits_of(decode_e8m0(code == 0 ? splat<I32>(127) : 254 - code));
    factor = is_nan ? splat<I32>(kNanBits) : factor;
  } else {
    code = max((size >> 23) - Code::kLargestExponent, I32{});
    factor = is_nan ? I32{} : (254 - max(code, splat<I32>(1))) << 23;
  }
  store(tile.factors + at, factor);
  store(tile.offsets + at, splat<I32>(Code::kSign == 8 ? 0 : kFp8Nan));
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

// The stored scales as floats, without the tensor's scale.
inline void read_scales(const BlockPlan& plan, size_t first, size_t blocks, float* scales) {
  const auto* bytes = static_cast<const uint8_t*>(plan.scales);
  const auto decode = [&](auto from_code) {
    map_vectors(bytes + first, scales, blocks,
                [=](const uint8_t* from, float* to) { store(to, from_code(load_bytes(from))); });
  };
  if (plan.format.scaling == Scaling::nvfp4) return decode([](I32 it) { return decode_e4m3(it); });
  if (plan.format.scaling == Scaling::mx) return decode([](I32 it) { return decode_e8m0(it); });
  widen(bytes + first * width_of(plan.scale_type), scales, plan.scale_type, {0, blocks});
}

// Fills the tile from the caller's scales and zero points, in place of choosing them.
template <class Scale>
inline void adopt_scales(Tile& tile, size_t first, size_t blocks, const BlockPlan& plan) {
  const Element element = plan.format.element;
  const int32_t code_of_nan = element == Element::e4m3 || element == Element::e5m2 ? kFp8Nan : 0;
  read_scales(plan, first, blocks, tile.factors);
  for (size_t at = 0; at < blocks; at += kLanes) {
    const F32 scale = load<F32>(tile.factors + at);
    store(tile.offsets + at, bits_of(scale) == 0 ? I32{} : splat<I32>(code_of_nan));
    if (plan.format.scaling == Scaling::fp8) continue;
    store(tile.factors + at, Scale::round(splat<F32>(1.f / plan.tensor_scale) / scale));
  }
  if (plan.zero_points) std::memcpy(tile.offsets, plan.zero_points + first, blocks * 4);
}

}  // namespace opbench::OPBENCH_TARGET
