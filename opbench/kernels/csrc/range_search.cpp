#include "range_search.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "dispatch.h"

namespace opbench {
namespace {

constexpr double kQuantileStep = 1e-5;

// Returns the total. Inlined, GCC keeps the running sum on the stack, which doubles a search's
// time.
[[gnu::noinline]] double accumulate(const double* counts, size_t bins, float* cumulative) {
  double total = 0;
  for (size_t bin = 0; bin < bins; ++bin) {
    total += counts[bin];
    cumulative[bin] = static_cast<float>(total);
  }
  return total;
}

template <class Error>
KeptBins trim_while_error_falls(const double* counts, size_t bins, Error error_of) {
  // Quantiles are compared in float32, which is what makes the chosen bins match torch's.
  const std::unique_ptr<float[]> storage(new float[bins]);
  float* cumulative = storage.get();
  const double total = accumulate(counts, bins, cumulative);
  const auto mass_at = [total](double quantile) { return static_cast<float>(quantile * total); };

  KeptBins kept{0, bins - 1};
  double lower = 0, upper = 1, best = INFINITY;
  while (lower < upper && kept.first < kept.last) {
    const float *first = cumulative + kept.first, *last = cumulative + kept.last;
    const float* left = std::lower_bound(first, last, mass_at(lower + kQuantileStep));
    if (left == first) {
      // Only the upper quantile can move, and nothing happens until it enters the last bin.
      while (lower < upper && *last <= mass_at(upper - kQuantileStep)) upper -= kQuantileStep;
      if (lower >= upper) break;
    }
    const float* right = std::upper_bound(first + 1, last + 1, mass_at(upper - kQuantileStep)) - 1;

    KeptBins proposal = kept;
    if (left - first > last - right) {
      proposal.first = static_cast<size_t>(left - cumulative);
      lower += kQuantileStep;
    } else {
      proposal.last = static_cast<size_t>(right - cumulative);
      upper -= kQuantileStep;
    }
    const double error = error_of(proposal, total);
    if (error > best) break;
    best = error;
    kept = proposal;
  }
  return kept;
}

// The bins trimmed from one end, as sums that give their squared distance from the cut at once.
class TrimmedEnd {
 public:
  TrimmedEnd(const double* outermost, std::ptrdiff_t step) : outermost_(outermost), step_(step) {}

  // The search only ever trims more, so each bin is added once.
  double squared_distance(size_t trimmed) {
    for (; bins_ < trimmed; ++bins_) {
      const double count = outermost_[static_cast<std::ptrdiff_t>(bins_) * step_];
      const double centre = static_cast<double>(bins_) + 0.5;
      mass_ += count;
      first_moment_ += count * centre;
      second_moment_ += count * centre * centre;
    }
    const double cut = static_cast<double>(trimmed);
    return second_moment_ - 2 * cut * first_moment_ + cut * cut * mass_;
  }

  double mass() const { return mass_; }

 private:
  const double* outermost_;
  std::ptrdiff_t step_;
  size_t bins_ = 0;
  double mass_ = 0, first_moment_ = 0, second_moment_ = 0;
};

KeptBins search_approximately(const double* counts, size_t bins) {
  TrimmedEnd low(counts, 1), high(counts + bins - 1, -1);
  return trim_while_error_falls(counts, bins, [&](KeptBins kept, double total) {
    const double outside =
        low.squared_distance(kept.first) + high.squared_distance(bins - 1 - kept.last);
    const double step = static_cast<double>(kept.last - kept.first + 1) / 256;
    return step * step / 12 * (total - low.mass() - high.mass()) + outside;
  });
}

}  // namespace

KeptBins search_range(const double* counts, size_t bins, Search search) {
  if (search == Search::approximate) {
    record_trace(scalar_table(), "approximate search");
    return search_approximately(counts, bins);
  }
  const KernelTable& table = active_table();
  record_trace(table, "exact search");
  return trim_while_error_falls(counts, bins, [&](KeptBins kept, double) {
    return table.histogram_error(counts, bins, kept.first, kept.last);
  });
}

}  // namespace opbench
