// Turns a tile's floats into codes, once its scales are chosen.
#pragma once

#include "kernels/block_tiles.h"
#include "kernels/minifloats.h"

namespace opbench::OPBENCH_TARGET {

// Each lane gets the entry of the block that its pair is in.
template <class Vector, class Entry>
inline Vector spread(const Entry* entries, size_t first, size_t second) {
  const Vector whole = splat<Vector>(entries[first]);
  if constexpr (kLanes == kShortBlock) {
    static constexpr int32_t kInSecond[] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    if (first != second) return load<I32>(kInSecond) != 0 ? splat<Vector>(entries[second]) : whole;
  }
  return whole;
}

// Each product is rounded to the type Product.
template <class Product>
struct IntegerCoder {
  int16_t lowest, highest;
  bool may_overflow;  // A caller's scale need not fit its block. NaN then gives the zero point.

  // The result is arbitrary where the scale is not finite.
  U16 operator()(Pairs x, F32 factor, I32 zero_point) const {
    const auto steps = [=](F32 value) {
      F32 product = value * factor;
      if (__builtin_expect(may_overflow, 0)) {
        const I32 number = size_bits(product) > kInfinityBits ? I32{} : bits_of(product);
        product = clamp_floats(from_bits(number), splat<F32>(-512.f), splat<F32>(512.f));
      }
      // At this size a float's last place is 1, so the sum's low bits are the rounded product.
      return bits_of(Product::round_moderate(product) + 0x1.8p23f);
    };
    const U16 levels = join_pairs(steps(x.even), steps(x.odd)) + join_pairs(zero_point, zero_point);
    return U16(min(max(I16(levels), splat<I16>(lowest)), splat<I16>(highest)));
  }
};

template <class Code, bool Divides>
struct FloatCoder {
  bool may_meet_nan;

  U16 operator()(Pairs x, F32 factor, I32 code_of_nan) const {
    const auto scaled = [=](F32 value) {
      const F32 size = from_bits(size_bits(value));
      return Divides ? size / factor : size * factor;
    };
    const F32 even = scaled(x.even), odd = scaled(x.odd);
    const U16 sizes = join_pairs(Code::encode_size(bits_of(even)), Code::encode_size(bits_of(odd)));
    const U16 codes = sizes | (U16(I16(x.signs) >> 15) & Code::kSign);
    if (__builtin_expect(!may_meet_nan, 1)) return codes;
    const U16 is_nan =
        join_pairs((kInfinityBits - size_bits(even)) >> 31, (kInfinityBits - size_bits(odd)) >> 31);
    return (codes & ~is_nan) | (join_pairs(code_of_nan, code_of_nan) & is_nan);
  }
};

// The next tile is fetched meanwhile, since finding its extremes would only wait for memory.
template <class Type, bool IsPacked, class Coder>
[[gnu::flatten, gnu::noinline]] void encode_tile(const typename Type::Stored* x, uint8_t* out,
                                                 size_t length, size_t blocks,
                                                 const Tile& __restrict tile, Coder coder) {
  const size_t ahead = min(length * blocks, 4 * kTileValues) * sizeof(*x);
  for_each_step(length, blocks, [&](size_t at, size_t first, size_t second) {
    for (size_t line = 0; kLanes > 1 && line < kStep * sizeof(*x); line += 64)
      prefetch(x + at, ahead + line);
    const U32 codes =
        as<U32>(coder(Type::read_pairs(x + at), spread<F32>(tile.factors, first, second),
                      spread<I32>(tile.offsets, first, second)));
    if constexpr (IsPacked) {
      store_low_bytes(out + at / 2, I32((codes & 15) | (codes >> 12 & ~15u)));
    } else {
      store_byte_pairs(out + at, codes);
    }
  });
}

}  // namespace opbench::OPBENCH_TARGET
