// x = (value - zero_point) * scale in float32, rounded once to the output's type.
#pragma once

#include "kernels/block_scales.h"

namespace opbench::OPBENCH_TARGET {

// The codes of one step, each in the low bits of its lane.
template <bool IsPacked>
inline U16 read_codes(const uint8_t* values, size_t at) {
  if constexpr (!IsPacked) return as<U16>(load_byte_pairs(values + at));
  const U32 both = U32(load_bytes(values + at / 2));
  return as<U16>(U32((both | both << 12) & 0x000f000f));
}

// `sign` is the top bit of a signed code, and otherwise 0. Flipping it makes the code unsigned.
struct IntegerDecoder {
  uint16_t sign;

  U16 prepared(U16 codes) const { return codes ^ sign; }
  F32 value(const uint16_t* from, const int32_t* zero_points, size_t block) const {
    return to_float(I32(load_halves(from) - (uint32_t(zero_points[block]) + sign)));
  }
};

template <class Code>
struct FloatDecoder {
  U16 prepared(U16 codes) const { return Code::to_float16(codes); }
  F32 value(const uint16_t* from, const int32_t*, size_t) const {
    return load_float16(from) * Code::kOverFloat16;
  }
};

// Returns whether any output might be NaN.
template <class Type, bool IsPacked, class Decoder>
[[gnu::flatten, gnu::noinline]] bool decode_tile(const uint8_t* values, typename Type::Stored* out,
                                                 size_t length, size_t blocks,
                                                 const float* __restrict factors,
                                                 const int32_t* __restrict zero_points,
                                                 Decoder decoder) {
  F32 total = splat<F32>(0.f);
  for_each_step(length, blocks, [&](size_t at, size_t first, size_t second) {
    // Stores that miss the cache would hold up the arithmetic behind them.
    if (kLanes > 1) prefetch(out + at, 2048), prefetch(values + (at >> IsPacked), 1024);
    uint16_t halves[kStep];
    store(halves, decoder.prepared(read_codes<IsPacked>(values, at)));
    const F32 a = decoder.value(halves, zero_points, first) * factors[first];
    const F32 b = decoder.value(halves + kLanes, zero_points, second) * factors[second];
    Type::write(out + at, a, b);
    total = total + (a + b);
  });
  return sum_lanes(size_bits(total) > kInfinityBits ? splat<U32>(1u) : U32{}) != 0;
}

// A minifloat times a power of two is a bfloat16 already, if that power is 2^-110 or more.
struct Unrounded : BFloat16 {
  static void write(Stored* to, F32 a, F32 b) { store_high_halves(to, as<U32>(a), as<U32>(b)); }
};

template <class Type>
bool decode_tile_of(const BlockPlan& plan, size_t first, size_t blocks, const float* factors,
                    const uint8_t* values, typename Type::Stored* out) {
  static constexpr int32_t kZeros[kTileBlocks] = {};
  const int32_t* zero_points = plan.zero_points ? plan.zero_points + first : kZeros;
  const auto bytes = [&](auto decoder) {
    return decode_tile<Type, false>(values, out, plan.length, blocks, factors, zero_points,
                                    decoder);
  };
  const auto nibbles = [&](auto decoder) {
    return decode_tile<Type, true>(values, out, plan.length, blocks, factors, zero_points, decoder);
  };
  if (plan.format.element == Element::e5m2) return bytes(FloatDecoder<E5M2>{});
  if (plan.format.element == Element::e4m3) return bytes(FloatDecoder<E4M3>{});
  if (plan.format.element == Element::e2m1) return nibbles(FloatDecoder<E2M1>{});
  const bool is_signed = plan.format.lowest < 0;
  return plan.is_packed ? nibbles(IntegerDecoder{uint16_t(is_signed ? 8 : 0)})
                        : bytes(IntegerDecoder{uint16_t(is_signed ? 128 : 0)});
}

template <class Type>
void dequantize_blocks_as(const BlockPlan& plan, Span span) {
  alignas(64) float factors[kTileBlocks] = {};
  for_each_tile(plan, span, kTileBlocks, [&](size_t first, size_t blocks) {
    read_scales(plan, first, blocks, factors);
    U32 inexact{};
    for (size_t at = 0; at < blocks; at += kLanes) {
      // Rounding to bfloat16 needs the plain NaN.
      const I32 bits = bits_of(with_plain_nan(load<F32>(factors + at) * plan.tensor_scale));
      store(factors + at, bits);
      inexact |= U32((bits & 0x7fffff) | (bits >> 23 < 127 - 110 ? splat<I32>(1) : I32{}));
    }
    auto decode = decode_tile_of<Type>;
    const bool is_exact = plan.format.scaling == Scaling::mx && sum_lanes(inexact) == 0;
    if constexpr (__is_same(Type, BFloat16)) decode = is_exact ? decode_tile_of<Unrounded> : decode;
    for (size_t row = 0; row < plan.height; ++row) {
      const size_t start = start_of(plan, first, row);
      auto* out = static_cast<typename Type::Stored*>(plan.floats) + start;
      const uint8_t* values = plan.values + (start >> plan.is_packed);
      if (decode(plan, first, blocks, factors, values, out))
        make_nans_plain<Type>(out, blocks * plan.length);
    }
  });
}

inline void dequantize_blocks(const BlockPlan& plan, Span blocks) {
  with_float_type(plan.float_type,
                  [&](auto type) { dequantize_blocks_as<decltype(type)>(plan, blocks); });
}

}  // namespace opbench::OPBENCH_TARGET
