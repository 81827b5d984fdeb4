// q = clamp(rne(x * multiplier) + zero_point), where multiplier is 1f / scale. NaN gives the zero
// point. The zero point is added after rounding, as an integer.
#pragma once

#include "kernels/channel_runs.h"

namespace opbench::OPBENCH_TARGET {

template <class Q, class Params>
inline void quantize_block(const float* x, Q* out, Params params, size_t at) {
  I32 levels[4];
  for (size_t part = 0; part < 4; ++part) {
    const size_t i = at + part * kLanes;
    const F32 scaled = load<F32>(x + i) * params.multipliers_at(i);
    if constexpr (sizeof(Q) == 1) {
      levels[part] = round_for_bytes(scaled) + params.zero_points_at(i);
    } else {
      store(out + i, round_add_saturate(scaled, params.zero_points_at(i)));
    }
  }
  if constexpr (sizeof(Q) == 1) store_bytes(out + at, levels);
}

template <class Q>
const char* quantize_as(const float* x, Q* out, const ChannelParams& channels, Span span) {
  return for_each_channel_run(channels, span, [=](size_t at, size_t count, auto params) {
    map_blocks(x + at, out + at, count,
               [=](const float* from, Q* to, size_t i) { quantize_block(from, to, params, i); });
  });
}

inline const char* quantize(const float* x, void* out, QType type, const ChannelParams& params,
                            Span span) {
  if (type == QType::quint8) return quantize_as(x, static_cast<uint8_t*>(out), params, span);
  if (type == QType::qint8) return quantize_as(x, static_cast<int8_t*>(out), params, span);
  return quantize_as(x, static_cast<int32_t*>(out), params, span);
}

}  // namespace opbench::OPBENCH_TARGET
