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

// For the whole of `range`. An empty one gives scale 1 and zero point 0.
Qparams choose_qparams(Range range, Scheme scheme);

}  // namespace opbench
