// Quantizes a tile of blocks at a time: it finds their extremes, chooses their scales, and encodes
// them while they are still in L1.
#pragma once

#include "kernels/block_codes.h"
#include "kernels/block_extremes.h"
#include "kernels/block_scales.h"

namespace opbench::OPBENCH_TARGET {

template <class Type>
class BlockQuantizer {
 public:
  explicit BlockQuantizer(const BlockPlan& plan) : plan_(plan) {}

  void quantize_tile(size_t first, size_t blocks) {
    first_ = first, blocks_ = blocks;
    x_ = static_cast<const typename Type::Stored*>(plan_.floats) + first * plan_.length;
    out_ = plan_.values + first * block_bytes();
    if (plan_.zero_points) {
      find<Side::above>(tile_.above);
      find<Side::below>(tile_.below);
    } else {
      find<Side::both>(tile_.above);
    }
    switch (plan_.format) {
      case BlockFormat::int8:
        return to_integers(-128, 127);
      case BlockFormat::int4:
        return to_integers(-8, 7);
      case BlockFormat::uint8:
        return to_integers(0, 255);
      case BlockFormat::uint4:
        return to_integers(0, 15);
      case BlockFormat::fp8_e4m3:
        return to_fp8<E4M3>();
      case BlockFormat::fp8_e5m2:
        return to_fp8<E5M2>();
      case BlockFormat::mxfp8:
        return to_mx<E4M3>();
      case BlockFormat::mxfp4:
        return to_mx<E2M1>();
      case BlockFormat::nvfp4:
        return to_nvfp4();
    }
  }

 private:
  size_t block_bytes() const { return plan_.length / (plan_.is_packed ? 2 : 1); }

  template <Side Which>
  void find(int32_t* sizes) {
    BlockExtremes<Type>::template find<Which>(x_, plan_.length, blocks_, sizes);
  }

  // Returns whether scaling might make NaN: a value or a factor is not finite, or a factor is 0.
  template <class Choice>
  bool choose(size_t scale_bytes, Choice choice) {
    U32 worst{};
    for (size_t at = 0; at < blocks_; at += kLanes) {
      choice(at);
      worst = max(worst, max(load<U32>(tile_.above + at), load<U32>(tile_.factors + at) - 1));
    }
    std::memcpy(static_cast<uint8_t*>(plan_.scales) + first_ * scale_bytes, tile_.scales,
                blocks_ * scale_bytes);
    return sum_lanes(worst >= uint32_t{kInfinityBits - 1} ? splat<U32>(1u) : U32{}) != 0;
  }

  template <bool IsPacked, class Coder>
  void encode(Coder coder) {
    encode_tile<Type, IsPacked>(x_, out_, plan_.length, blocks_, tile_, coder);
  }

  void to_integers(int16_t lowest, int16_t highest) {
    const bool may_meet_nan = choose(sizeof(*x_), [&](size_t at) {
      choose_integer<Type>(tile_, at, float(highest - lowest), lowest < 0);
    });
    if (plan_.zero_points) {
      std::memcpy(plan_.zero_points + first_, tile_.offsets, blocks_ * sizeof(int32_t));
    }
    const IntegerCoder<Type> coder{lowest, highest};
    plan_.is_packed ? encode<true>(coder) : encode<false>(coder);
    for (size_t block = 0; may_meet_nan && block < blocks_; ++block) {
      if (!(tile_.factors[block] > 0)) std::memset(out_ + block * block_bytes(), 0, block_bytes());
    }
  }

  template <class Element>
  void to_fp8() {
    const auto choice = [&](size_t at) { choose_fp8<Type>(tile_, at, Element::kLargest); };
    encode<false>(FloatCoder<Element, true>{choose(sizeof(float), choice)});
  }

  template <class Element>
  void to_mx() {
    const auto choice = [&](size_t at) { choose_mx<Element>(tile_, at, plan_.rounds_scales_up); };
    encode<Element::kSign == 8>(FloatCoder<Element, false>{choose(1, choice)});
  }

  void to_nvfp4() {
    const auto choice = [&](size_t at) { choose_nvfp4(tile_, at, plan_.tensor_scale); };
    encode<true>(FloatCoder<E2M1, false>{choose(1, choice)});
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
