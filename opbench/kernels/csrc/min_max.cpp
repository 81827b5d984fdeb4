#include "min_max.h"

#include <mutex>
#include <stdexcept>

#include "dispatch.h"
#include "thread_pool.h"

namespace opbench {
namespace {

Observed observe_span(const KernelTable& table, const float* x, size_t count) {
  Range range = table.min_max(x, count);
  if (std::isnan(range.lo) || std::isnan(range.hi)) {
    throw std::invalid_argument("cannot observe NaN");
  }
  const bool has_infinity = std::isinf(range.lo) || std::isinf(range.hi);
  if (has_infinity) {
    range = kEmptyRange;
    for (size_t i = 0; i < count; ++i) {
      if (std::isfinite(x[i])) range = join(range, {x[i], x[i]});
    }
  }
  // Adding zero turns -0 into +0, so the result does not depend on which came first.
  return {{range.lo + 0.f, range.hi + 0.f}, has_infinity};
}

}  // namespace

Observed finite_range(const float* x, size_t count) {
  const KernelTable& table = active_table();
  record_trace(table, "integer min/max");
  Observed all{kEmptyRange, false};
  if (count == 0) return all;
  std::mutex merging;
  parallel_for(count, kStreamingGrain, [&](Span span) {
    const Observed part = observe_span(table, x + span.begin, span.end - span.begin);
    const std::lock_guard lock(merging);
    all = {join(all.range, part.range), all.has_infinity || part.has_infinity};
  });
  return all;
}

}  // namespace opbench
