// Extremes down the columns of a matrix, on integers that sort as the floats do. NaN sorts beyond
// the infinities, so it shows in the result.
#pragma once

#include "simd/simd.h"

namespace opbench::OPBENCH_TARGET {

// From a float's bits to its sort key, and back.
template <class Signed>
inline Signed flip_if_negative(Signed bits) {
  return bits ^ (bits >> 31 & INT32_MAX);
}

template <class Signed>
inline void widen_columns(const float* x, size_t rows, size_t stride, int32_t* lows,
                          int32_t* highs) {
  Signed lo = load<Signed>(lows), hi = load<Signed>(highs);
  for (size_t row = 0; row < rows; ++row) {
    const Signed key = flip_if_negative(load<Signed>(x + row * stride));
    lo = min(lo, key);
    hi = max(hi, key);
  }
  store(lows, lo);
  store(highs, hi);
}

inline void column_ranges(const float* x, size_t rows, size_t stride, size_t count, Range* ranges) {
  // The extremes of a strip stay in L1, and a band is few enough rows for the prefetcher to follow.
  constexpr size_t kStrip = 2048, kBand = 4;
  alignas(64) int32_t lows[kStrip], highs[kStrip];
  for (size_t start = 0; start < count; start += kStrip) {
    const size_t width = min(kStrip, count - start);
    for (size_t i = 0; i < width; ++i) lows[i] = INT32_MAX, highs[i] = INT32_MIN;
    const auto take = [&](size_t row, size_t band) {
      const float* from = x + row * stride + start;
      size_t i = 0;
      for (; i + kLanes <= width; i += kLanes) {
        widen_columns<I32>(from + i, band, stride, lows + i, highs + i);
      }
      for (; i < width; ++i) widen_columns<int32_t>(from + i, band, stride, lows + i, highs + i);
    };
    size_t row = 0;
    for (; row + kBand <= rows; row += kBand) take(row, kBand);
    if (row < rows) take(row, rows - row);
    for (size_t i = 0; i < width; ++i) {
      const int32_t lo = flip_if_negative(lows[i]), hi = flip_if_negative(highs[i]);
      ranges[start + i] = {load<float>(&lo), load<float>(&hi)};
    }
  }
}

}  // namespace opbench::OPBENCH_TARGET
