// The range of the finite values in an array, as the observers see it.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "kernel_table.h"

namespace opbench {

constexpr Range kEmptyRange{INFINITY, -INFINITY};

inline bool is_empty(Range range) { return range.lo > range.hi; }

inline bool same(Range a, Range b) { return a.lo == b.lo && a.hi == b.hi; }

inline Range join(Range a, Range b) { return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)}; }

// So that a result does not depend on which zero came first.
inline Range without_negative_zero(Range range) { return {range.lo + 0.f, range.hi + 0.f}; }

// Empty for an infinity. This and the functions below throw std::invalid_argument on a NaN.
inline Range range_of_one(float value) {
  if (std::isnan(value)) throw std::invalid_argument("cannot observe NaN");
  return std::isinf(value) ? kEmptyRange : Range{value, value};
}

struct Observed {
  Range range;
  bool has_infinity;
};

// On this thread, for at least one value.
Observed observe_span(const KernelTable& table, const float* x, size_t count);

Observed finite_range(const float* x, size_t count);

}  // namespace opbench
