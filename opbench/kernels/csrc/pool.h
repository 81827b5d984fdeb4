// Adaptive average pooling of bytes. Every path gives exactly rne(sum / count).
#pragma once

#include "types.h"

namespace opbench {

// The height and width, in and out, must be positive. The path for windows that divide the input
// evenly can be turned off, to measure what it gains.
void adaptive_avg_pool2d(const uint8_t* in, uint8_t* out, QType type, const PoolShape& shape,
                         bool may_use_even_windows = true);

}  // namespace opbench
