// Building an observer's histogram. Counts are doubles, so they keep growing past 2^24.
#pragma once

#include <vector>

#include "types.h"

namespace opbench {

// The histogram of x over `range`, which must hold all its finite values.
std::vector<double> count_batch(const float* x, size_t count, bool has_infinity, Range range,
                                size_t bins);

// Moves counts binned over `from` to the bins of the wider range `to`.
void rebin(double* counts, size_t bins, Range from, Range to);

}  // namespace opbench
