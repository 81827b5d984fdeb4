// q = clamp(rne(x * multiplier) + zero_point), where multiplier is 1f / scale. NaN gives the zero
// point. The zero point is added after rounding, as an integer.
#pragma once

#include "kernels/channel_runs.h"

namespace opbench::OPBENCH_TARGET {

// Prefetching is worth about a tenth on input that is not in L1.
constexpr size_t kBytesAhead = 6144;

template <size_t Runs, class Q, class Params>
inline void quantize_block(const float* x, Q* out, size_t run_length, Params params, size_t at) {
  F32 multipliers[4];
  I32 zero_points[4];
  for (size_t part = 0; part < 4; ++part) {
    multipliers[part] = params.multipliers_at(at + part * kLanes);
    zero_points[part] = params.zero_points_at(at + part * kLanes);
  }
  for (size_t run = 0; run < Runs; ++run, at += run_length) {
    F32 scaled[4];
    for (size_t part = 0; part < 4; ++part) {
      const size_t i = at + part * kLanes;
      if (kLanes > 1 && part * kLanes % 16 == 0) prefetch(x + i, kBytesAhead);
      scaled[part] = load<F32>(x + i) * multipliers[part];
      if constexpr (sizeof(Q) == 4)
        store(out + i, round_add_saturate(scaled[part], zero_points[part]));
    }
    if constexpr (sizeof(Q) == 1)
      store_bytes(out + at, round_to_words(scaled) + to_words(zero_points));
  }
}

template <class Q>
[[gnu::flatten]] const char* quantize_as(const float* x, Q* out, const ChannelParams& channels,
                                         Span span) {
  return for_each_channel_run(channels, span, [=](size_t at, size_t count, auto params, auto band) {
    map_blocks(x + at, out + at, count, [=](const float* from, Q* to, size_t i) {
      quantize_block<decltype(band)::kRuns>(from, to, count, params, i);
    });
  });
}

inline const char* quantize(const float* x, void* out, QType type, const ChannelParams& params,
                            Span span) {
  if (type == QType::quint8) return quantize_as(x, static_cast<uint8_t*>(out), params, span);
  if (type == QType::qint8) return quantize_as(x, static_cast<int8_t*>(out), params, span);
  return quantize_as(x, static_cast<int32_t*>(out), params, span);
}

}  // namespace opbench::OPBENCH_TARGET
