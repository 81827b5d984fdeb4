#pragma once

#include <vector>

#include "types.h"

namespace opbench {

// The range of each channel's finite values. Throws std::invalid_argument on a NaN.
std::vector<Range> channel_ranges(const float* x, ChannelLayout layout);

}  // namespace opbench
