// Quantization of dense arrays. Per tensor is the case of one channel.
#pragma once

#include "types.h"

namespace opbench {

struct Levels {
  int32_t min, max;
};

Levels levels_of(QType type);

// Each throws std::invalid_argument for a value that the kernels cannot use.
float checked_scale(double scale);
int32_t checked_zero_point(double zero_point, Levels levels);
void check_channels(const double* scales, const double* zero_points, size_t count, Levels levels,
                    float* narrow_scales, int32_t* whole_zero_points);

inline int32_t checked_zero_point(double zero_point, QType type) {
  return checked_zero_point(zero_point, levels_of(type));
}

// The multipliers are the scales' reciprocals.
void quantize(const float* x, void* out, QType type, const ChannelParams& params);

// The multipliers are the scales.
void dequantize(const void* q, float* out, QType type, const ChannelParams& params);

}  // namespace opbench
