// Writes out a strided or broadcast array of bytes densely, so that one flat kernel serves for
// every kind of broadcasting.
#pragma once

#include <vector>

#include "types.h"

namespace opbench {

struct StridedAxis {
  size_t length;
  std::ptrdiff_t stride;
};

// Slowest axis first. Drops axes of length 1 and joins those that continue one another.
std::vector<StridedAxis> simplified(const std::vector<StridedAxis>& axes);

void expand(const uint8_t* from, const std::vector<StridedAxis>& axes, uint8_t* out);

}  // namespace opbench
