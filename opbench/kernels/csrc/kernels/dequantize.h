// x = f32(q - zero_point) * scale, where the subtraction does not wrap.
#pragma once

#include "kernels/channel_runs.h"

namespace opbench::OPBENCH_TARGET {

template <class Q>
inline F32 centred(const Q* q, I32 zero_point) {
  if constexpr (sizeof(Q) == 1) {
    return to_float(load_bytes(q) - zero_point);
  } else {
    // The difference may need 33 bits, but its size fits 32.
    const I32 value = load<I32>(q);
    const F32 size = to_float(U32(max(value, zero_point)) - U32(min(value, zero_point)));
    return size * to_float(value < zero_point ? splat<I32>(-1) : splat<I32>(1));
  }
}

template <class Q>
const char* dequantize_as(const Q* q, float* out, const ChannelParams& channels, Span span) {
  return for_each_channel_run(channels, span, [=](size_t at, size_t count, auto params, auto band) {
    map_blocks(q + at, out + at, count, [=](const Q* from, float* to, size_t block) {
      for (size_t part = 0; part < 4; ++part) {
        const size_t first = block + part * kLanes;
        const F32 scales = params.multipliers_at(first);
        const I32 zero_points = params.zero_points_at(first);
        for (size_t run = 0, i = first; run < decltype(band)::kRuns; ++run, i += count) {
          store(to + i, centred(from + i, zero_points) * scales);
        }
      }
    });
  });
}

inline const char* dequantize(const void* q, float* out, QType type, const ChannelParams& params,
                              Span span) {
  if (type == QType::quint8)
    return dequantize_as(static_cast<const uint8_t*>(q), out, params, span);
  if (type == QType::qint8) return dequantize_as(static_cast<const int8_t*>(q), out, params, span);
  return dequantize_as(static_cast<const int32_t*>(q), out, params, span);
}

}  // namespace opbench::OPBENCH_TARGET
