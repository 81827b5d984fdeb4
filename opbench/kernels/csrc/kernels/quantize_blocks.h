// Quantizes a tile of blocks at a time: it finds their extremes, chooses their scales, and encodes
// them while the next tile is on its way from memory. A block holds at least one vector.
#pragma once

#include "kernels/block_scales.h"

namespace opbench::OPBENCH_TARGET {

// The usual short lengths become constants, so that the loop over a block's vectors disappears.
template <class Use>
inline void with_length(size_t length, Use use) {
  if (kLanes > 1 && length == 16) return use([] { return size_t{16}; });
  if (kLanes > 1 && length == 32) return use([] { return size_t{32}; });
  use([length] { return length; });
}

template <class Type, bool IsSymmetric>
void find_extremes(const typename Type::Stored* x, size_t given_length, size_t blocks, Tile& tile) {
  with_length(given_length, [=, &tile](auto length) {
    for (size_t first = 0; first < blocks; first += kLanes) {
      I32 above[kLanes], below[kLanes];
      for (size_t lane = 0; lane < kLanes; ++lane) {
        I32 high{}, low{};
        if (first + lane < blocks) {
          for_each_block<kLanes>(length(), [&, from = x + (first + lane) * length()](size_t i) {
            const F32 value = Type::read(from + i);
            high = max(high, IsSymmetric ? size_bits(value) : bits_of(value));
            low = max(low, bits_of(value) ^ INT32_MIN);
          });
        }
        above[lane] = high, below[lane] = low;
      }
      store(tile.above + first, fold_each(above));
      if constexpr (!IsSymmetric) store(tile.below + first, fold_each(below));
    }
  });
}

// `encoder(block)` gives the function from that block's floats to its codes.
template <class Type, bool IsPacked, class Encoder>
void encode_tile(const typename Type::Stored* x, uint8_t* out, size_t given_length, size_t blocks,
                 Encoder encoder) {
  const size_t ahead = min(given_length * blocks, 4 * kTileValues) * sizeof(*x);
  with_length(given_length, [=](auto length) {
    for (size_t block = 0, start = 0; block < blocks; ++block, start += length()) {
      const auto encode = encoder(block);
      for_each_block<kLanes>(length(), [=](size_t i) {
        if constexpr (kLanes > 1) prefetch(x + start + i, ahead);
        const I32 codes = encode(Type::read(x + start + i));
        if constexpr (IsPacked) {
          store_nibbles(out, start + i, codes);
        } else {
          store_low_bytes(out + start + i, codes);
        }
      });
    }
  });
}

template <class Type>
class BlockQuantizer {
 public:
  explicit BlockQuantizer(const BlockPlan& plan) : plan_(plan) {}

  void quantize_tile(size_t first, size_t blocks) {
    first_ = first, blocks_ = blocks;
    x_ = static_cast<const typename Type::Stored*>(plan_.floats) + first * plan_.length;
    out_ = plan_.values + first * plan_.length / (plan_.is_packed ? 2 : 1);
    const bool is_symmetric = plan_.zero_points == nullptr;
    (is_symmetric ? find_extremes<Type, true> : find_extremes<Type, false>)(x_, plan_.length,
                                                                            blocks, tile_);
    switch (plan_.format) {
      case BlockFormat::int8:
      case BlockFormat::uint8:
        return to_integers(255, is_symmetric);
      case BlockFormat::int4:
      case BlockFormat::uint4:
        return to_integers(15, is_symmetric);
      case BlockFormat::fp8_e4m3:
        return to_fp8<E4M3>();
      case BlockFormat::fp8_e5m2:
        return to_fp8<E5M2>();
      case BlockFormat::mxfp8:
        choose(1, [&](size_t at) { choose_mx<E4M3>(tile_, at, plan_.rounds_scales_up); });
        return multiply_into<E4M3>();
      case BlockFormat::mxfp4:
        choose(1, [&](size_t at) { choose_mx<E2M1>(tile_, at, plan_.rounds_scales_up); });
        return multiply_into<E2M1>();
      case BlockFormat::nvfp4:
        choose(1, [&](size_t at) { choose_nvfp4(tile_, at, plan_.tensor_scale); });
        return multiply_into<E2M1>();
    }
  }

 private:
  template <class Choice>
  void choose(size_t scale_bytes, Choice choice) {
    for (size_t at = 0; at < blocks_; at += kLanes) choice(at);
    std::memcpy(static_cast<uint8_t*>(plan_.scales) + first_ * scale_bytes, tile_.scales,
                blocks_ * scale_bytes);
  }

  template <bool IsPacked>
  void encode_integers() {
    encode_tile<Type, IsPacked>(x_, out_, plan_.length, blocks_, [&tile = tile_](size_t block) {
      return [factor = splat<F32>(tile.factors[block]), low = splat<F32>(tile.lows[block]),
              high = splat<F32>(tile.highs[block]), offset = tile.offsets[block]](F32 value) {
        const I32 level = round_tame(clamp_floats(Type::round(value * factor), low, high)) + offset;
        return IsPacked ? level & 15 : level;
      };
    });
  }

  void to_integers(float levels, bool is_symmetric) {
    choose(sizeof(*x_), [&](size_t at) { choose_integer<Type>(tile_, at, levels, is_symmetric); });
    if (!is_symmetric) {
      std::memcpy(plan_.zero_points + first_, tile_.offsets, blocks_ * sizeof(int32_t));
    }
    plan_.is_packed ? encode_integers<true>() : encode_integers<false>();
  }

  template <class Element>
  void to_fp8() {
    choose(sizeof(float), [&](size_t at) { choose_fp8<Type>(tile_, at, Element::kLargest); });
    encode_tile<Type, false>(x_, out_, plan_.length, blocks_, [&tile = tile_](size_t block) {
      return [scale = splat<F32>(tile.factors[block]), nan = splat<I32>(tile.offsets[block])](
                 F32 value) { return Element::encode(value / scale, nan); };
    });
  }

  template <class Element>
  void multiply_into() {
    constexpr bool kIsFp4 = Element::kSign == 8;
    encode_tile<Type, kIsFp4>(x_, out_, plan_.length, blocks_, [&tile = tile_](size_t block) {
      return [factor = splat<F32>(tile.factors[block])](F32 value) {
        return Element::encode(value * factor, splat<I32>(kIsFp4 ? 0 : kFp8Nan));
      };
    });
  }

  Tile tile_;
  const BlockPlan& plan_;
  const typename Type::Stored* x_;
  uint8_t* out_;
  size_t first_, blocks_;
};

inline void quantize_blocks(const BlockPlan& plan, Span blocks) {
  with_float_type(plan.float_type, [&](auto type) {
    BlockQuantizer<decltype(type)> quantizer(plan);
    const size_t step = blocks_in_a_tile(plan.length);
    for (size_t first = blocks.begin; first < blocks.end; first += step) {
      quantizer.quantize_tile(first, min(step, blocks.end - first));
    }
  });
}

}  // namespace opbench::OPBENCH_TARGET
