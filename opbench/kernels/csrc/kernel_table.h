// The inner loops that are compiled once per instruction set. Drivers own validation, memory
// and threads; a function that picks among algorithms returns the name of its choice.
#pragma once

#include "types.h"

namespace opbench {

struct KernelTable {
  const char* isa;

  const char* (*quantize)(const float* x, void* out, QType type, const ChannelParams& params,
                          Span span);

  // A NaN in the input makes lo or hi NaN.
  Range (*min_max)(const float* x, size_t count);

  // Adds to kHistogramCopies interleaved histograms. Every x must lie in `range`.
  void (*count_bins)(const float* x, size_t count, Range range, size_t bins, uint32_t* counters);

  double (*histogram_error)(const double* counts, size_t bins, size_t first, size_t last);
};

}  // namespace opbench
