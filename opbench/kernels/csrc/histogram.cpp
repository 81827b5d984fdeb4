#include "histogram.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <utility>

#include "dispatch.h"
#include "min_max.h"
#include "thread_pool.h"

namespace opbench {
namespace {

constexpr size_t kBinningGrain = size_t{1} << 17;
constexpr size_t kMostPerPass = size_t{1} << 30;  // keeps 32-bit counters from wrapping
constexpr size_t kPartsPerBin = 16;

bool fits_float32(Range range, size_t bins) {
  return std::isfinite((range.hi - range.lo) * static_cast<float>(bins));
}

template <class Real>
size_t bin_in(Real value, Range range, size_t bins) {
  const Real position = (value - range.lo) * Real(bins) / (Real(range.hi) - range.lo);
  if (!(position > 0)) return 0;
  return position < Real(bins) ? static_cast<size_t>(static_cast<int32_t>(position)) : bins - 1;
}

size_t bin_of(float value, Range range, size_t bins) {
  if (range.lo == range.hi) return bins / 2;
  return fits_float32(range, bins) ? bin_in<float>(value, range, bins)
                                   : bin_in<double>(value, range, bins);
}

// The rare inputs: infinities to skip, one value only, or a range too wide for float32.
void count_one_by_one(const float* x, size_t count, Range range, size_t bins, uint32_t* counters) {
  for (size_t i = 0; i < count; ++i) {
    if (!std::isfinite(x[i])) continue;
    ++counters[bin_of(x[i], range, bins) * kHistogramCopies + i % kHistogramCopies];
  }
}

void rebin(double* counts, size_t bins, Range from, Range to) {
  const std::vector<double> old(counts, counts + bins);
  std::fill_n(counts, bins, 0.0);
  if (from.lo == from.hi) {
    counts[bin_of(from.lo, to, bins)] = old[bins / 2];
    return;
  }
  const double part_width = (double{from.hi} - from.lo) / static_cast<double>(bins * kPartsPerBin);
  const auto target_of = [&](size_t part) {
    const double midpoint = from.lo + (static_cast<int32_t>(part) + 0.5) * part_width;
    return bin_in<double>(midpoint, to, bins);
  };
  for (size_t bin = 0; bin < bins; ++bin) {
    if (old[bin] == 0) continue;
    // New bins are at least as wide, so the parts fall into two at most: find where they split.
    const size_t start = bin * kPartsPerBin;
    const size_t first = target_of(start), last = target_of(start + kPartsPerBin - 1);
    size_t staying = kPartsPerBin;
    if (first != last) {
      staying = 1;
      for (size_t stride = kPartsPerBin / 2; stride > 0; stride /= 2) {
        staying += target_of(start + staying + stride - 1) == first ? stride : 0;
      }
    }
    const double share = static_cast<double>(staying) / kPartsPerBin;
    counts[first] += old[bin] * share;
    counts[last] += old[bin] * (1 - share);
  }
}

}  // namespace

std::vector<double> count_batch(const float* x, size_t count, bool has_infinity, Range range,
                                size_t bins) {
  const float factors[] = {range.lo, range.hi - range.lo};
  const KernelTable& table = table_for(factors, 2);
  const bool ordinary = !has_infinity && range.lo < range.hi && fits_float32(range, bins);
  record_trace(table, ordinary ? "interleaved counters" : "one by one");
  const auto count_into = ordinary ? table.count_bins : count_one_by_one;

  std::vector<double> counts(bins);
  std::mutex merging;
  parallel_for(count, std::max(kBinningGrain, 16 * bins), [&](Span span) {
    for (size_t at = span.begin; at < span.end; at += kMostPerPass) {
      std::vector<uint32_t> counters(bins * kHistogramCopies);
      count_into(x + at, std::min(kMostPerPass, span.end - at), range, bins, counters.data());
      const std::lock_guard lock(merging);
      for (size_t bin = 0; bin < bins; ++bin) {
        uint32_t sum = 0;
        for (size_t copy = 0; copy < kHistogramCopies; ++copy) {
          sum += counters[bin * kHistogramCopies + copy];
        }
        counts[bin] += static_cast<int32_t>(sum);
      }
    }
  });
  return counts;
}

void count_few(const float* x, size_t count, Range range, size_t bins, double* totals) {
  record_trace(scalar_table(), "few values");
  std::vector<uint8_t> counters(bins);
  size_t found[kFewValues], finite = 0;
  for (size_t i = 0; i < count; ++i) {
    if (std::isfinite(x[i])) ++counters[found[finite++] = bin_of(x[i], range, bins)];
  }
  // One addition for each bin, since totals may be fractions, which round differently otherwise.
  for (size_t i = 0; i < finite; ++i) totals[found[i]] += std::exchange(counters[found[i]], 0);
}

Range widen_histogram(double* counts, size_t bins, Range range, Range batch) {
  const Range wider = join(range, batch);
  if (!is_empty(range) && !same(range, wider)) rebin(counts, bins, range, wider);
  return wider;
}

}  // namespace opbench
