// bin = min(trunc(((x - lo) * bins) / (hi - lo)), bins - 1), with a true division: a reciprocal
// would move values that lie on a bin's edge.
#pragma once

#include "simd/simd.h"

namespace opbench::OPBENCH_TARGET {

inline void count_bins(const float* x, size_t count, Range range, size_t bins, uint32_t* counters) {
  constexpr size_t kBatch = 16;
  const float scale = static_cast<float>(bins), width = range.hi - range.lo;
  const uint32_t last_bin = static_cast<uint32_t>(bins - 1);

  const auto locate = [=](const float* from, uint32_t* slots) {
    for (size_t i = 0; i < kBatch; i += kLanes) {
      const U32 bin = U32(truncate((load<F32>(from + i) - range.lo) * scale / width));
      // The unsigned cap also keeps the write in bounds if another thread changes x under us.
      store(slots + i, min(bin, splat<U32>(last_bin)) * uint32_t{kHistogramCopies});
    }
  };
  const auto tally = [=](const uint32_t* slots) {
    for (size_t i = 0; i < kBatch; ++i) ++(counters + i % kHistogramCopies)[slots[i]];
  };

  // Locating runs several batches ahead, so divisions overlap with the increments.
  constexpr size_t kAhead = 8;
  alignas(64) uint32_t ring[kAhead][kBatch];
  const size_t batches = count / kBatch;
  for (size_t batch = 0; batch < batches + kAhead; ++batch) {
    if (batch >= kAhead) tally(ring[batch % kAhead]);
    if (batch < batches) locate(x + batch * kBatch, ring[batch % kAhead]);
  }

  float tail[kBatch];
  const size_t rest = count % kBatch;
  for (size_t i = 0; i < kBatch; ++i) tail[i] = i < rest ? x[count - rest + i] : range.lo;
  locate(tail, ring[0]);
  for (size_t i = 0; i < rest; ++i) ++counters[ring[0][i]];
}

}  // namespace opbench::OPBENCH_TARGET
