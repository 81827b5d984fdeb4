// The GGUF types. Quantizing transposes a vector's worth of blocks, so that each has a lane.
#pragma once

#include "kernels/gguf_searches.h"

namespace opbench::OPBENCH_TARGET {

inline F32 square_root(F32 value) {
  float lanes[kLanes];
  store(lanes, value);
  for (float& each : lanes) each = __builtin_sqrtf(each);
  return load<F32>(lanes);
}

// The code of a sub-block's scale, or with an `offset` of 4 its minimum. byte(i) is one of twelve.
template <class Byte>
inline auto six_bits(Byte byte, size_t sub, size_t offset) {
  if (sub < 4) return byte(sub + offset) & 63;
  return (byte(sub + 4) >> offset & 15) | byte(sub - 4 + offset) >> 6 << 4;
}

template <size_t Index>
class Gguf {
  static constexpr GgufType kType = kGgufTypes[Index];
  static constexpr size_t kLength = kType.length, kBits = kType.low.bits + kType.high.bits;
  static constexpr size_t kSub = kBits == 6 ? 16 : 32, kSubs = kLength / kSub;
  static constexpr size_t kWords = (kType.bytes + kBlock - 1) / kBlock * kLanes;
  static constexpr int kTop = (1 << kBits) - 1, kMiddle = kType.has_min ? 0 : 1 << (kBits - 1);

 public:
  static bool quantize(const GgufPlan& plan, Span span) {
    F32 x[kLength], importance[kLength];
    I32 largest{};
    for (size_t first = span.begin; first < span.end; first += kLanes) {
      const auto block = [&](size_t lane) { return min(first + lane, span.end - 1); };
      with_float_type(plan.float_type, [&](auto type) { gather(type, plan.floats, block, x); });
      for (const F32& each : x) largest = max(largest, size_bits(each));
      if (sum_lanes(largest >= kInfinityBits ? splat<U32>(1u) : U32{})) return false;
      const auto column = [&](size_t lane) { return block(lane) % plan.blocks_in_a_row; };
      if (kSubs > 1 && plan.importance) gather(Float32{}, plan.importance, column, importance);
      Gguf blocks;
      if constexpr (kSubs == 1) blocks.plain(x);
      if constexpr (kSubs == 8) blocks.shifted_k(x, plan.importance ? importance : nullptr);
      if constexpr (kSubs == 16) blocks.signed_k(x, plan.importance ? importance : nullptr);
      for (size_t at = 0; at < kWords; at += kLanes) transpose(blocks.words_ + at);
      for (size_t lane = 0; lane < min(kLanes, span.end - first); ++lane) {
        I32 row[kWords / kLanes];
        for (size_t at = 0; at < kWords; at += kLanes) row[at / kLanes] = blocks.words_[at + lane];
        std::memcpy(plan.data + (first + lane) * kType.bytes, row, kType.bytes);
      }
    }
    return true;
  }

  template <class Type>
  static bool dequantize(Type, const GgufPlan plan, Span span) {
    for (size_t block = span.begin; block < span.end; ++block) {
      const uint8_t* in = plan.data + block * kType.bytes;
      auto* out = static_cast<typename Type::Stored*>(plan.floats) + block * kLength;
      const float d = half_at(in + kType.scale_at), m = kType.has_min ? half_at(in + 2) : 0;
      const auto byte = [=](size_t i) { return int{in[4 + i]}; };
      float scales[kSubs] = {d}, lows[kSubs] = {m};
      for (size_t sub = 0; kSubs > 1 && sub < kSubs; ++sub) {
        scales[sub] = d * float(kSubs == 8 ? six_bits(byte, sub, 0) : int8_t(in[192 + sub]));
        if (kSubs == 8) lows[sub] = -m * float(six_bits(byte, sub, 4));
      }
      const auto value = [&](size_t i) {
        const I32 level = field(in, kType.low, i) | field(in, kType.high, i);
        const F32 steps = to_float(kBits == 8 ? level : level - kMiddle) * scales[i / kSub];
        return kType.has_min ? steps + lows[i / kSub] : steps;
      };
#pragma GCC unroll 16
      for (size_t i = 0; i < kLength; i += 2 * kLanes)
        Type::write(out + i, value(i), value(i + kLanes));
      if (!__builtin_isfinite(d + m)) make_nans_plain<Type>(out, kLength);
    }
    return true;
  }

 private:
  template <class Type, class Block>
  static void gather(Type, const void* floats, Block block, F32* x) {
    for (size_t at = 0; at < kLength; at += kLanes) {
      I32 rows[kLanes];
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const auto* from =
            static_cast<const typename Type::Stored*>(floats) + block(lane) * kLength;
        if (kSubs == 1 && at % 16 == 0) prefetch(from + at, 4096);
        rows[lane] = bits_of(Type::read(from + at));
      }
      transpose(rows);
      for (size_t i = 0; i < kLanes; ++i) x[at + i] = from_bits(rows[i]);
    }
  }

  static float half_at(const uint8_t* from) {
    uint16_t halves[2 * kLanes];
    store(halves, splat<U16>(load<uint16_t>(from)));
    const F32 wide = with_plain_nan(load_float16(halves));
    return load<float>(&wide);
  }

  static size_t byte_of(GgufPlane plane, size_t i) {
    return plane.at + i / plane.run / (8 / plane.bits) * plane.run + i % plane.run;
  }

  // One plane's share of the levels from position i on.
  static I32 field(const uint8_t* in, GgufPlane plane, size_t i) {
    static constexpr uint8_t kCount[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    if (plane.bits == 0) return I32{};
    if (plane.bits == 8) return load_bytes(reinterpret_cast<const int8_t*>(in + plane.at + i));
    const I32 bits = plane.run == 1
                         ? splat<I32>(load<int32_t>(in + plane.at) >> i) >> load_bytes(kCount)
                         : load_bytes(in + byte_of(plane, i)) >> (i / plane.run * plane.bits % 8);
    return (bits & ((1 << plane.bits) - 1)) << plane.lowest_bit;
  }

  void put(size_t at, I32 bits, size_t shift = 0) {
    words_[at / 4] |= I32(U32(bits) << (at % 4 * 8 + shift));
  }

  void put_level(size_t i, I32 level) {
    const auto in_plane = [&](GgufPlane plane) {
      const I32 bits = level >> plane.lowest_bit & ((1 << plane.bits) - 1);
      put(byte_of(plane, i), bits, i / plane.run * plane.bits % 8);
    };
    in_plane(kType.low);
    if constexpr (kType.high.bits != 0) in_plane(kType.high);
  }

  // Returns the value as it is stored. NaN gets the sign that x86 gives it.
  F32 put_half(size_t at, F32 value) {
    uint16_t halves[kLanes];
    store_float16(halves, value);
    put(at, size_bits(value) > kInfinityBits ? splat<I32>(0xfe00) : I32(load_halves(halves)));
    return load_float16(halves);
  }

  void plain(const F32* x) {
    F32 low = x[0], high = x[0];
    for (size_t i = 1; i < 32; ++i)
      low = select(x[i] < low, x[i], low), high = select(x[i] > high, x[i], high);
    const F32 peak = peak_of(x, 32);
    const F32 d = kType.has_min ? (high - low) / 31.f
                  : kBits == 8  ? size_of(peak) / 127.f
                                : peak / float(-kMiddle);
    put_half(0, d);
    if (kType.has_min) put_half(2, low);
    // A scale or a reciprocal that overflows puts every value on level 0.
    const F32 inverse = select(d == F32{}, F32{}, 1.f / d);
    const auto fits = max(size_bits(d), size_bits(inverse)) < kInfinityBits;
    const F32 factor = select(fits, inverse, F32{}), base = select(fits, low, F32{});
    const F32 half_up = select(fits, all(kMiddle + 0.5f), F32{});
#pragma GCC unroll 32
    for (size_t i = 0; i < 32; ++i) {
      const F32 steps = (kType.has_min ? x[i] - base : x[i]) * factor;
      // The float just under 0.5 rounds halves away from 0, and nothing smaller.
      const F32 away = from_bits((bits_of(steps) & INT32_MIN) | 0x3effffff);
      put_level(i, min(truncate(steps + (kBits == 8 ? away : half_up)), splat<I32>(kTop)));
    }
  }

  // A sub-block whose stored scale is 0 keeps the levels of its search.
  void put_levels(const F32* x, size_t sub, Fit fit, F32 scale, F32 offset) {
    for (size_t i = sub * kSub; i < (sub + 1) * kSub; ++i) {
      const F32 steps =
          select(scale == F32{}, fit.factor * (x[i] - fit.base), (x[i] + offset) / scale);
      put_level(i, nearest(steps, -kMiddle, kTop - kMiddle) + kMiddle);
    }
  }

  void shifted_k(const F32* x, const F32* importance) {
    const auto squares = [](const F32* from, size_t count) {
      F32 sum{};
      for (size_t i = 0; i < count; ++i) sum = sum + from[i] * from[i];
      return sum;
    };
    const F32 spread = importance ? 2.f * squares(x, 256) / 256.f : F32{};
    const Trials usual = kBits == 4 ? Trials{-1.f, 0.1f, 21} : Trials{-0.5f, 0.1f, 16};
    Fit fits[8];
    F32 w[32], numbers[2][8], totals[8] = {}, halves[2];
    for (size_t sub = 0; sub < 8; ++sub) {
      const F32 *v = x + sub * 32, mean = square_root(squares(v, 32) / 32.f);
      for (size_t i = 0; i < 32; ++i) {
        w[i] = importance ? importance[sub * 32 + i] * square_root(spread + v[i] * v[i])
                          : mean + size_of(v[i]);
        totals[sub] = totals[sub] + w[i];
      }
      fits[sub] = search_with_min(v, w, kTop, importance ? Trials{-0.9f, 0.05f, 37} : usual);
      numbers[0][sub] = fits[sub].scale, numbers[1][sub] = 0.f - fits[sub].low;
    }
    for (size_t side = 0; side < 2; ++side) {
      I32 codes[8];
      halves[side] =
          put_half(2 * side, search_codes(numbers[side], importance ? totals : nullptr, codes));
      for (I32& code : codes) code = kBits == 4 && importance ? code : min(code, splat<I32>(63));
      for (size_t sub = 0; sub < 4; ++sub) {
        put(4 + 4 * side + sub, codes[sub] | (codes[sub + 4] >> 4 & 3) << 6);
        put(12 + sub, codes[sub + 4] & 15, 4 * side);
      }
    }
    const auto byte = [&](size_t i) { return words_[1 + i / 4] >> i % 4 * 8 & 255; };
    for (size_t sub = 0; sub < 8; ++sub) {
      put_levels(x, sub, fits[sub], halves[0] * to_float(six_bits(byte, sub, 0)),
                 halves[1] * to_float(six_bits(byte, sub, 4)));
    }
  }

  void signed_k(const F32* x, const F32* importance) {
    Fit fits[16];
    F32 squares[16], scales[16];
    for (size_t sub = 0; sub < 16; ++sub) {
      for (size_t i = 0; i < 16; ++i) squares[i] = x[sub * 16 + i] * x[sub * 16 + i];
      fits[sub] = search_signed(x + sub * 16, importance ? importance + sub * 16 : squares);
      scales[sub] = select(size_of(fits[sub].scale) > F32{}, fits[sub].scale, F32{});  // No NaN.
    }
    const F32 peak = peak_of(scales, 16), factor = -128.f / peak, d = put_half(208, 1.f / factor);
    for (size_t sub = 0; sub < 16; ++sub) {
      const I32 code = min(nearest(factor * scales[sub]), splat<I32>(127)) & 255;
      put(192 + sub, code);
      put_levels(x, sub, fits[sub], d * to_float((code ^ 128) - 128), F32{});
    }
    for (I32& word : words_) word = size_of(peak) < all(kTiny) ? I32{} : word;
  }

  I32 words_[kWords] = {};  // Four bytes of each lane's block.
};

template <size_t Index = 0, class Use>
inline bool with_gguf_type(size_t index, Use use) {
  if constexpr (Index + 1 < sizeof kGgufTypes / sizeof(GgufType)) {
    if (index != Index) return with_gguf_type<Index + 1>(index, use);
  }
  return use(Gguf<Index>{});
}

inline bool quantize_gguf(const GgufPlan& plan, Span span) {
  return with_gguf_type(plan.type, [&](auto gguf) { return gguf.quantize(plan, span); });
}

inline bool dequantize_gguf(const GgufPlan& plan, Span span) {
  return with_gguf_type(plan.type, [&](auto gguf) {
    return with_float_type(plan.float_type,
                           [&](auto type) { return gguf.dequantize(type, plan, span); });
  });
}

}  // namespace opbench::OPBENCH_TARGET
