// The squared error of quantizing a histogram to 256 levels that span bins first..last, in bin
// units. F(u) is the error of unit density up to u, so bin i costs F(i + 1 - first) - F(i - first):
//
//   D = (last - first + 1) / 256      k = clamp(floor(u / D), 0, 255)
//   F(u) = k * D^3 / 12 + (u - (k + 1/2) * D)^3 / 3
//
// Bin i goes to partial sum i % 8 on every path, so that all of them round alike.
#pragma once

#include "simd/simd.h"

namespace opbench::OPBENCH_TARGET {

inline double histogram_error(const double* counts, size_t bins, size_t first, size_t last) {
  constexpr size_t kSums = 8, kChunk = 256;
  constexpr double kLaneOffsets[kSums] = {0, 1, 2, 3, 4, 5, 6, 7};
  const double step = static_cast<double>(last - first + 1) / 256;
  const double whole_level = step * step * step / 12;

  F64 sums[kSums / kLanes64] = {};
  double integral[kChunk + kSums], padded[kChunk];
  for (size_t start = 0; start < bins; start += kChunk) {
    const size_t count = min(kChunk, bins - start);
    const size_t rounded = (count + kSums - 1) / kSums * kSums;
    F64 u = load<F64>(kLaneOffsets) + (static_cast<double>(start) - static_cast<double>(first));
    for (size_t i = 0; i <= rounded; i += kLanes64, u += double{kLanes64}) {
      const F64 level = floor_nonnegative(min(max(u / step, F64{}), splat<F64>(255.0)));
      const F64 offset = u - (level + 0.5) * step;
      store(integral + i, level * whole_level + offset * offset * offset * (1.0 / 3));
    }
    const double* mass = counts + start;
    if (rounded > count) {
      for (size_t i = 0; i < rounded; ++i) padded[i] = i < count ? mass[i] : 0;
      mass = padded;
    }
    for (size_t i = 0; i < rounded; i += kSums) {
      for (size_t part = 0; part < kSums / kLanes64; ++part) {
        const size_t at = i + part * kLanes64;
        sums[part] +=
            load<F64>(mass + at) * (load<F64>(integral + at + 1) - load<F64>(integral + at));
      }
    }
  }
  double partial[kSums], total = 0;
  std::memcpy(partial, sums, sizeof partial);
  for (double sum : partial) total += sum;
  return total;
}

}  // namespace opbench::OPBENCH_TARGET
