// x = (value - zero_point) * scale in float32, rounded once to the output's type.
#pragma once

#include "kernels/quantize_blocks.h"

namespace opbench::OPBENCH_TARGET {

inline void read_scales(const BlockPlan& plan, size_t first, size_t blocks, float* factors) {
  const auto* bytes = static_cast<const uint8_t*>(plan.scales);
  if (plan.format == BlockFormat::nvfp4) {
    map_vectors(bytes + first, factors, blocks, [&](const uint8_t* from, float* to) {
      store(to, E4M3::decode(load_bytes(from)) * plan.tensor_scale);
    });
  } else if (plan.format == BlockFormat::mxfp8 || plan.format == BlockFormat::mxfp4) {
    map_vectors(bytes + first, factors, blocks,
                [](const uint8_t* from, float* to) { store(to, decode_e8m0(load_bytes(from))); });
  } else {
    widen(bytes + first * width_of(plan.scale_type), factors, plan.scale_type, {0, blocks});
  }
}

// `decode(values, at, zero_point)` gives the vector of unscaled floats at that position.
template <class Type, class Decode>
void decode_blocks(const BlockPlan& plan, Span span, Decode decode) {
  alignas(64) float factors[kTileBlocks];
  auto* const out = static_cast<typename Type::Stored*>(plan.floats);
  const uint8_t* const values = plan.values;
  const int32_t* const zero_points = plan.zero_points;
  for (size_t first = span.begin; first < span.end; first += kTileBlocks) {
    const size_t blocks = min(kTileBlocks, span.end - first);
    read_scales(plan, first, blocks, factors);
    with_length(plan.length, [&](auto length) {
      for (size_t block = 0, start = first * length(); block < blocks; ++block, start += length()) {
        const F32 factor = splat<F32>(factors[block]);
        const U32 zero_point = splat<U32>(zero_points ? uint32_t(zero_points[first + block]) : 0u);
        for_each_block<kLanes>(length(), [=](size_t i) {
          const F32 product = decode(values, start + i, zero_point) * factor;
          Type::write(out + start + i, with_plain_nan(product));
        });
      }
    });
  }
}

template <class Type, class Read>
inline void decode_integers(const BlockPlan& plan, Span span, Read read) {
  decode_blocks<Type>(plan, span, [=](const uint8_t* values, size_t at, U32 zero_point) {
    return to_float(I32(U32(read(values, at)) - zero_point));
  });
}

template <class Type, class Element>
inline void decode_minifloats(const BlockPlan& plan, Span span) {
  decode_blocks<Type>(plan, span, [](const uint8_t* values, size_t at, U32) {
    return Element::decode(Element::kSign == 8 ? load_nibbles(values, at)
                                               : load_bytes(values + at));
  });
}

template <class Type>
void dequantize_blocks_as(const BlockPlan& plan, Span span) {
  using Bytes = const uint8_t*;
  switch (plan.format) {
    case BlockFormat::fp8_e4m3:
    case BlockFormat::mxfp8:
      return decode_minifloats<Type, E4M3>(plan, span);
    case BlockFormat::fp8_e5m2:
      return decode_minifloats<Type, E5M2>(plan, span);
    case BlockFormat::mxfp4:
    case BlockFormat::nvfp4:
      return decode_minifloats<Type, E2M1>(plan, span);
    default:
      break;
  }
  const bool is_signed = plan.format == BlockFormat::int8 || plan.format == BlockFormat::int4;
  if (plan.is_packed) {
    decode_integers<Type>(plan, span, [sign = is_signed ? 8 : 0](Bytes values, size_t at) {
      return (load_nibbles(values, at) ^ sign) - sign;
    });
  } else {
    decode_integers<Type>(plan, span, [sign = is_signed ? 128 : 0](Bytes values, size_t at) {
      return (load_bytes(values + at) ^ sign) - sign;
    });
  }
}

inline void dequantize_blocks(const BlockPlan& plan, Span blocks) {
  with_float_type(plan.float_type,
                  [&](auto type) { dequantize_blocks_as<decltype(type)>(plan, blocks); });
}

}  // namespace opbench::OPBENCH_TARGET
