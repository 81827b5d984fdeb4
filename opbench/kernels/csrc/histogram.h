// Building an observer's histogram. Counts are doubles, so they keep growing past 2^24.
#pragma once

#include <vector>

#include "types.h"

namespace opbench {

// The histogram of x over `range`, which must hold all its finite values.
std::vector<double> count_batch(const float* x, size_t count, bool has_infinity, Range range,
                                size_t bins);

// As adding count_batch's result to `totals`, but without a pass over all the bins.
constexpr size_t kFewValues = 255;
void count_few(const float* x, size_t count, Range range, size_t bins, double* totals);

// Makes counts binned over `range` cover `batch` too, and returns their new range.
Range widen_histogram(double* counts, size_t bins, Range range, Range batch);

}  // namespace opbench
