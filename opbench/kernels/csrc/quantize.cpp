#include "quantize.h"

#include <cstdio>
#include <stdexcept>
#include <string>

#include "dispatch.h"
#include "thread_pool.h"

namespace opbench {
namespace {

[[noreturn]] void reject(const std::string& rule, double value) {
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

void reject_scale(double scale) {
  reject("a scale and its reciprocal must be finite and positive in float32", scale);
}

void reject_zero_point(double zero_point, Levels levels) {
  reject("a zero point must be a whole number from " + std::to_string(levels.min) + " to " +
             std::to_string(levels.max),
         zero_point);
}

void quantize(const float* x, void* out, QType type, const ChannelParams& params) {
  convert(&KernelTable::quantize, x, out, type, params);
}

void dequantize(const void* q, float* out, QType type, const ChannelParams& params) {
  convert(&KernelTable::dequantize, q, out, type, params);
}

}  // namespace opbench
