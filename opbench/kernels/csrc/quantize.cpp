#include "quantize.h"

#include <cfloat>
#include <cstdio>
#include <stdexcept>
#include <string>

#include "dispatch.h"
#include "thread_pool.h"

namespace opbench {
namespace {

[[noreturn, gnu::noinline]] void reject(const std::string& rule, double value) {
  char shown[32];
  std::snprintf(shown, sizeof shown, "%.10g", value);
  throw std::invalid_argument(rule + ", not " + shown);
}

template <class Kernel, class In, class Out>
void convert(Kernel kernel, In* in, Out* out, QType type, const ChannelParams& params) {
  const KernelTable& table = table_for(params.multipliers, params.layout.channels);
  const size_t count = params.layout.outer * params.layout.channels * params.layout.inner;
  const char* algorithm = "empty";
  if (count > 0) {
    parallel_for(count, kStreamingGrain, [&](Span span) {
      const char* used = (table.*kernel)(in, out, type, params, span);
      if (span.begin == 0) algorithm = used;
    });
  }
  record_trace(table, algorithm);
}

}  // namespace

Levels levels_of(QType type) {
  if (type == QType::quint8) return {0, 255};
  if (type == QType::qint8) return {-128, 127};
  return {INT32_MIN, INT32_MAX};
}

float checked_scale(double scale) {
  // 2^-128 is the largest float32 whose reciprocal overflows.
  const float narrow = static_cast<float>(scale);
  if (!(narrow > 0x1p-128f && narrow <= FLT_MAX)) {
    reject("a scale and its reciprocal must be finite and positive in float32", scale);
  }
  return narrow;
}

int32_t checked_zero_point(double zero_point, Levels levels) {
  const bool in_range = zero_point >= levels.min && zero_point <= levels.max;
  if (!in_range || static_cast<int32_t>(zero_point) != zero_point) {
    reject("a zero point must be a whole number from " + std::to_string(levels.min) + " to " +
               std::to_string(levels.max),
           zero_point);
  }
  return static_cast<int32_t>(zero_point);
}

[[gnu::flatten]] void check_channels(const double* scales, const double* zero_points, size_t count,
                                     Levels levels, float* narrow_scales,
                                     int32_t* whole_zero_points) {
  for (size_t i = 0; i < count; ++i) {
    narrow_scales[i] = checked_scale(scales[i]);
    whole_zero_points[i] = checked_zero_point(zero_points[i], levels);
  }
}

void quantize(const float* x, void* out, QType type, const ChannelParams& params) {
  convert(&KernelTable::quantize, x, out, type, params);
}

void dequantize(const void* q, float* out, QType type, const ChannelParams& params) {
  convert(&KernelTable::dequantize, q, out, type, params);
}

}  // namespace opbench
