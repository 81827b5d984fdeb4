// Finds the bins worth keeping: trims the histogram's ends while the error falls.
#pragma once

#include "types.h"

namespace opbench {

struct KeptBins {
  size_t first, last;
};

enum class Search { exact, approximate };

KeptBins search_range(const double* counts, size_t bins, Search search);

}  // namespace opbench
