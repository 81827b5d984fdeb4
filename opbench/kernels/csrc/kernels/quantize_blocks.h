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
    const Element element = plan_.format.element;
    switch (plan_.format.scaling) {
      case Scaling::integer:
        return with_float_type(plan_.scale_type, [&](auto scale) { to_integers(scale); });
      case Scaling::fp8:
        return element == Element::e4m3 ? to_fp8<E4M3>() : to_fp8<E5M2>();
      case Scaling::mx:
        return element == Element::e4m3 ? to_mx<E4M3>() : to_mx<E2M1>();
      case Scaling::nvfp4:
        return to_nvfp4();
    }
  }

 private:
  const typename Type::Stored* floats_in(size_t row) const {
    return static_cast<const typename Type::Stored*>(plan_.floats) + start_of(plan_, first_, row);
  }

  template <Side Which>
  void find(int32_t* sizes) {
    BlockExtremes<Type>::template find<Which>(floats_in(0), plan_.length, blocks_, sizes);
    for (size_t row = 1; row < plan_.height; ++row) {
      BlockExtremes<Type>::template find<Which>(floats_in(row), plan_.length, blocks_,
                                                tile_.offsets);
      for (size_t at = 0; at < blocks_; at += kLanes) {
        store(sizes + at, max(load<I32>(sizes + at), load<I32>(tile_.offsets + at)));
      }
    }
  }

  // Returns whether scaling might make NaN: a value or a factor is not finite, or a factor is 0.
  template <class Scale = Float32, class Choice>
  bool choose(size_t scale_bytes, Choice choice) {
    if (plan_.has_scales) return adopt_scales<Scale>(tile_, first_, blocks_, plan_), true;
    if (plan_.zero_points) {
      find<Side::above>(tile_.above);
      find<Side::below>(tile_.below);
    } else {
      find<Side::both>(tile_.above);
    }
    U32 worst{};
    for (size_t at = 0; at < blocks_; at += kLanes) {
      choice(at);
      worst = max(worst, max(load<U32>(tile_.above + at), load<U32>(tile_.factors + at) - 1));
    }
    std::memcpy(static_cast<uint8_t*>(plan_.scales) + first_ * scale_bytes, tile_.scales,
                blocks_ * scale_bytes);
    if (plan_.zero_points) std::memcpy(plan_.zero_points + first_, tile_.offsets, blocks_ * 4);
    return sum_lanes(worst >= uint32_t{kInfinityBits - 1} ? splat<U32>(1u) : U32{}) != 0;
  }

  template <bool IsPacked, class Coder>
  void encode(Coder coder) {
    for (size_t row = 0; row < plan_.height; ++row) {
      uint8_t* out = plan_.values + (start_of(plan_, first_, row) >> IsPacked);
      encode_tile<Type, IsPacked>(floats_in(row), out, plan_.length, blocks_, tile_, coder);
    }
  }

  template <class Scale>
  void to_integers(Scale) {
    const auto choice = [&](size_t at) { choose_integer<Type, Scale>(tile_, at, plan_); };
    const bool may_meet_nan = choose<Scale>(sizeof(typename Scale::Stored), choice);
    const auto encode_through = [&](auto product) {
      const BlockFormat& format = plan_.format;
      const IntegerCoder<decltype(product)> coder{format.lowest, format.highest, plan_.has_scales};
      plan_.is_packed ? encode<true>(coder) : encode<false>(coder);
    };
    // Torch multiplies two different types in float32.
    plan_.scale_type == plan_.float_type ? encode_through(Type{}) : encode_through(Float32{});
    for (size_t block = 0; may_meet_nan && block < blocks_; ++block) {
      for (size_t row = 0; !(tile_.factors[block] > 0) && row < plan_.height; ++row) {
        const size_t start = start_of(plan_, first_ + block, row);
        std::memset(plan_.values + (start >> plan_.is_packed), 0, plan_.length >> plan_.is_packed);
      }
    }
  }

  template <class Code>
  void to_fp8() {
    const auto choice = [&](size_t at) { choose_fp8<Type>(tile_, at, Code::kLargest); };
    encode<false>(FloatCoder<Code, true>{choose(sizeof(float), choice)});
  }

  template <class Code>
  void to_mx() {
    const auto choice = [&](size_t at) { choose_mx<Code>(tile_, at, plan_.rounds_scales_up); };
    encode<Code::kSign == 8>(FloatCoder<Code, false>{choose(1, choice)});
  }

  void to_nvfp4() {
    const auto choice = [&](size_t at) { choose_nvfp4(tile_, at, plan_.tensor_scale); };
    encode<true>(FloatCoder<E2M1, false>{choose(1, choice)});
  }

  Tile tile_;
  const BlockPlan& plan_;
  size_t first_, blocks_;
};

inline void quantize_blocks(const BlockPlan& plan, Span span) {
  with_float_type(plan.float_type, [&](auto type) {
    BlockQuantizer<decltype(type)> quantizer(plan);
    for_each_tile(plan, span, blocks_in_a_tile(plan.length),
                  [&](size_t first, size_t blocks) { quantizer.quantize_tile(first, blocks); });
  });
}

}  // namespace opbench::OPBENCH_TARGET
