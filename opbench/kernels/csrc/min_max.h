// The range of the finite values in an array, as the observers see it.
#pragma once

#include <algorithm>
#include <cmath>

#include "types.h"

namespace opbench {

constexpr Range kEmptyRange{INFINITY, -INFINITY};

inline bool is_empty(Range range) { return range.lo > range.hi; }

inline Range join(Range a, Range b) { return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)}; }

struct Observed {
  Range range;
  bool has_infinity;
};

// Throws std::invalid_argument on a NaN.
Observed finite_range(const float* x, size_t count);

}  // namespace opbench
