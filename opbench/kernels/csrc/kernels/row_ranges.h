// Extremes of short rows. As many rows as a vector has lanes are folded together, which costs about
// as much as folding one by itself.
#pragma once

#include "kernels/column_ranges.h"

namespace opbench::OPBENCH_TARGET {

inline void row_ranges(const float* x, size_t rows, size_t length, Range* ranges) {
  for (size_t first = 0; first < rows; first += kLanes) {
    const size_t count = min(kLanes, rows - first);
    // The lows are complemented, so that they too are found as a maximum.
    I32 lows[kLanes], highs[kLanes];
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const float* row = x + (first + min(lane, count - 1)) * length;
      I32 lo = flip_if_negative(load<I32>(row + length - kLanes)), hi = lo;
      for (size_t i = 0; i + kLanes < length; i += kLanes) {
        const I32 key = flip_if_negative(load<I32>(row + i));
        lo = min(lo, key), hi = max(hi, key);
      }
      lows[lane] = ~lo, highs[lane] = hi;
    }
    float lo[kLanes], hi[kLanes];
    store(lo, flip_if_negative(I32(~fold_each<I32, kLanes>([&](size_t i) { return lows[i]; }))));
    store(hi, flip_if_negative(fold_each<I32, kLanes>([&](size_t i) { return highs[i]; })));
    for (size_t lane = 0; lane < count; ++lane) ranges[first + lane] = {lo[lane], hi[lane]};
  }
}

}  // namespace opbench::OPBENCH_TARGET
