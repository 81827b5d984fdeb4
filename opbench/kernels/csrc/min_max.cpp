#include "min_max.h"

#include <mutex>

#include "dispatch.h"
#include "thread_pool.h"

namespace opbench {

Observed observe_span(const KernelTable& table, const float* x, size_t count) {
  Range range = table.min_max(x, count);
  const bool is_finite = std::isfinite(range.lo) && std::isfinite(range.hi);
  if (!is_finite) {
    range = kEmptyRange;
    for (size_t i = 0; i < count; ++i) range = join(range, range_of_one(x[i]));
  }
  return {without_negative_zero(range), !is_finite};
}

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
