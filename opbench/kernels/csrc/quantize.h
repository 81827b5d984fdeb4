// Quantization of dense arrays. Per tensor is the case of one channel.
#pragma once

#include <cfloat>
#include <type_traits>

#include "types.h"

namespace opbench {

struct Levels {
  int32_t min, max;
};

Levels levels_of(QType type);

// Each throws std::invalid_argument. The checks are inline, since groups make many channels.
[[noreturn]] void reject_scale(double scale);
[[noreturn]] void reject_zero_point(double zero_point, Levels levels);

inline float checked_scale(double scale) {
  // 2^-128 is the largest float32 whose reciprocal overflows.
  const float narrow = static_cast<float>(scale);
  if (!(narrow > 0x1p-128f && narrow <= FLT_MAX)) reject_scale(scale);
  return narrow;
}

template <class Number>
int32_t checked_zero_point(Number zero_point, Levels levels) {
  const auto wide = zero_point + std::conditional_t<std::is_integral_v<Number>, int, double>{};
  if (!(wide >= levels.min && wide <= levels.max) || static_cast<int32_t>(wide) != wide)
    reject_zero_point(static_cast<double>(wide), levels);
  return static_cast<int32_t>(wide);
}

inline int32_t checked_zero_point(double zero_point, QType type) {
  return checked_zero_point(zero_point, levels_of(type));
}

// The multipliers are the scales' reciprocals.
void quantize(const float* x, void* out, QType type, const ChannelParams& params);

// The multipliers are the scales.
void dequantize(const void* q, float* out, QType type, const ChannelParams& params);

}  // namespace opbench
