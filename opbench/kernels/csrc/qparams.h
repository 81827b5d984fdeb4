// From an observed range to a scale and zero point.
#pragma once

#include "quantize.h"
#include "range_search.h"

namespace opbench {

struct Scheme {
  Levels levels;
  bool symmetric;
};

struct Qparams {
  float scale;
  int32_t zero_point;
};

// For the bins `kept` of a histogram over `range`.
Qparams choose_qparams(Range range, size_t bins, KeptBins kept, Scheme scheme);

}  // namespace opbench
