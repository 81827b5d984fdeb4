#include "channel_ranges.h"

#include <memory>
#include <mutex>

#include "dispatch.h"
#include "min_max.h"
#include "thread_pool.h"

namespace opbench {
namespace {

// Shorter rows cost more to fold into one number than to read.
constexpr size_t kShortestRow = 128;
constexpr size_t kShortestLine = 256, kVectorFloats = 16;

// Joins each of `count` consecutive items to its channel's range, starting at channel 0.
template <class RangeOf>
void join_by_channel(size_t count, ChannelLayout layout, Range* ranges, RangeOf range_of) {
  for (size_t at = 0, channel = 0; at < count;
       channel = channel + 1 < layout.channels ? channel + 1 : 0) {
    Range range = ranges[channel];
    for (const size_t end = at + layout.inner; at < end; ++at) range = join(range, range_of(at));
    ranges[channel] = range;
  }
}

void by_rows(const KernelTable& table, const float* x, ChannelLayout layout, Span rows,
             Range* ranges) {
  for (size_t row = rows.begin; row < rows.end; ++row) {
    Range& range = ranges[row % layout.channels];
    range = join(range, observe_span(table, x + row * layout.inner, layout.inner).range);
  }
}

void by_short_rows(const KernelTable& table, const float* x, ChannelLayout layout, Span rows,
                   Range* ranges) {
  constexpr size_t kBatch = 256;
  Range found[kBatch];
  for (size_t first = rows.begin, channel = first % layout.channels; first < rows.end;
       first += kBatch) {
    const size_t count = std::min(kBatch, rows.end - first);
    table.row_ranges(x + first * layout.inner, count, layout.inner, found);
    for (size_t i = 0; i < count; ++i) {
      if (!std::isfinite(found[i].lo) || !std::isfinite(found[i].hi)) {
        found[i] = observe_span(table, x + (first + i) * layout.inner, layout.inner).range;
      }
      ranges[channel] = join(ranges[channel], found[i]);
      channel = channel + 1 < layout.channels ? channel + 1 : 0;
    }
  }
}

// Treats several whole periods as one line of a matrix, so that even 3 channels fill vectors.
void by_columns(const KernelTable& table, const float* x, ChannelLayout layout, Range* ranges) {
  const size_t period = layout.channels * layout.inner;
  size_t periods = 1;
  while (2 * periods <= layout.outer / 4 &&
         (periods * period < kShortestLine || (periods * period % kVectorFloats && period < 256))) {
    periods *= 2;
  }
  const size_t line = periods * period, lines = layout.outer / periods;
  const std::unique_ptr<Range[]> columns(new Range[line]);
  table.column_ranges(x, lines, line, line, columns.get());
  const bool is_finite = std::all_of(columns.get(), columns.get() + line, [](Range range) {
    return std::isfinite(range.lo) && std::isfinite(range.hi);
  });
  if (is_finite) join_by_channel(line, layout, ranges, [&](size_t at) { return columns[at]; });

  const size_t done = is_finite ? lines * line : 0;
  join_by_channel(layout.outer * period - done, layout, ranges,
                  [&](size_t at) { return range_of_one(x[done + at]); });
}

}  // namespace

std::vector<Range> channel_ranges(const float* x, ChannelLayout layout) {
  if (layout.channels == 1) return {finite_range(x, layout.outer * layout.inner).range};
  const KernelTable& table = active_table();
  // With hardly any lines, columns would only copy the input.
  const bool is_by_rows = layout.inner >= (layout.outer < 4 ? 2 : kShortestRow);
  record_trace(table, is_by_rows ? "by rows" : "by columns");
  std::vector<Range> all(layout.channels, kEmptyRange);
  if (layout.outer == 0) return all;

  const size_t unit = layout.inner * (is_by_rows ? 1 : layout.channels);
  const size_t units = layout.outer * (is_by_rows ? layout.channels : 1);
  std::mutex merging;
  parallel_for(units, kStreamingGrain / unit + 1, [&](Span span) {
    std::vector<Range> part(layout.channels, kEmptyRange);
    if (is_by_rows && layout.inner < kShortestLine) {
      by_short_rows(table_filled_by(layout.inner), x, layout, span, part.data());
    } else if (is_by_rows) {
      by_rows(table, x, layout, span, part.data());
    } else {
      const ChannelLayout slice{span.end - span.begin, layout.channels, layout.inner};
      by_columns(table, x + span.begin * unit, slice, part.data());
    }
    const std::lock_guard lock(merging);
    for (size_t i = 0; i < all.size(); ++i) all[i] = join(all[i], without_negative_zero(part[i]));
  });
  return all;
}

}  // namespace opbench
