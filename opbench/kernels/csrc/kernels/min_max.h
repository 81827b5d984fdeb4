// Extremes of floats, found on their bit patterns. Three integer comparisons give the minimum,
// the maximum and whether there is a NaN, and are exact where floats flush denormals:
// the largest signed pattern is the largest positive value, the largest unsigned pattern is the
// most negative one, and the smallest unsigned pattern is the value nearest zero if all have one
// sign. NaN patterns lie beyond the infinities, so they come out on top.
#pragma once

#include "simd/simd.h"

namespace opbench::OPBENCH_TARGET {

template <class Signed, class Unsigned>
struct Extremes {
  Signed signed_max = splat<Signed>(INT32_MIN);
  Unsigned unsigned_max = Unsigned{};
  Unsigned unsigned_min = ~Unsigned{};

  void add(const float* x) {
    const auto bits = load<Unsigned>(x);
    merge({Signed(bits), bits, bits});
  }

  void merge(const Extremes& other) {
    signed_max = max(signed_max, other.signed_max);
    unsigned_max = max(unsigned_max, other.unsigned_max);
    unsigned_min = min(unsigned_min, other.unsigned_min);
  }
};

using LaneExtremes = Extremes<int32_t, uint32_t>;
using VectorExtremes = Extremes<I32, U32>;

inline LaneExtremes fold_lanes(const VectorExtremes& vector) {
  int32_t signed_max[kLanes];
  uint32_t unsigned_max[kLanes], unsigned_min[kLanes];
  store(signed_max, vector.signed_max);
  store(unsigned_max, vector.unsigned_max);
  store(unsigned_min, vector.unsigned_min);
  LaneExtremes all;
  for (size_t i = 0; i < kLanes; ++i) all.merge({signed_max[i], unsigned_max[i], unsigned_min[i]});
  return all;
}

inline Range to_range(const LaneExtremes& found) {
  const uint32_t lo = found.unsigned_max >> 31 ? found.unsigned_max : found.unsigned_min;
  const uint32_t hi = found.signed_max >= 0 ? uint32_t(found.signed_max) : found.unsigned_min;
  // With no negative value, a NaN shows in hi; with no positive one, in lo.
  return {load<float>(&lo), load<float>(&hi)};
}

inline Range min_max(const float* x, size_t count) {
  if (count < kBlock) {
    LaneExtremes found;
    for (size_t i = 0; i < count; ++i) found.add(x + i);
    return to_range(found);
  }
  VectorExtremes even, odd;
  for_each_block<kBlock>(count, [&](size_t i) {
    even.add(x + i);
    odd.add(x + i + kLanes);
    even.add(x + i + 2 * kLanes);
    odd.add(x + i + 3 * kLanes);
  });
  even.merge(odd);
  return to_range(fold_lanes(even));
}

}  // namespace opbench::OPBENCH_TARGET
