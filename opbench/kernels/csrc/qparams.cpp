#include "qparams.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <optional>

namespace opbench {
namespace {

// Nothing if the arithmetic overflows Real.
template <class Real>
std::optional<Qparams> qparams_in(Real lo, Real hi, Scheme scheme) {
  if (!std::isfinite(hi - lo)) return std::nullopt;
  lo = std::min(lo, Real{0});
  hi = std::max(hi, Real{0});
  const Real min_level = Real(scheme.levels.min), max_level = Real(scheme.levels.max);
  const Real steps = max_level - min_level;
  const Real exact = scheme.symmetric ? std::max(-lo, hi) / (steps / 2) : (hi - lo) / steps;
  const float scale = std::max(static_cast<float>(exact), FLT_EPSILON);
  if (scheme.symmetric) return Qparams{scale, scheme.levels.min == 0 ? 128 : 0};
  const Real zero_point = std::clamp(min_level - std::rint(lo / scale), min_level, max_level);
  return Qparams{scale, static_cast<int32_t>(zero_point)};
}

template <class Real>
std::optional<Qparams> qparams_of_bins(Range range, size_t bins, KeptBins kept, Scheme scheme) {
  const Real width = (Real(range.hi) - range.lo) / Real(bins);
  return qparams_in<Real>(range.lo + width * Real(kept.first),
                          range.lo + width * Real(kept.last + 1), scheme);
}

}  // namespace

Qparams choose_qparams(Range range, size_t bins, KeptBins kept, Scheme scheme) {
  if (const auto narrow = qparams_of_bins<float>(range, bins, kept, scheme)) return *narrow;
  return qparams_of_bins<double>(range, bins, kept, scheme).value();
}

Qparams choose_qparams(Range range, Scheme scheme) {
  if (range.lo > range.hi) return {1, 0};
  if (const auto narrow = qparams_in<float>(range.lo, range.hi, scheme)) return *narrow;
  return qparams_in<double>(range.lo, range.hi, scheme).value_or(Qparams{1, 0});
}

}  // namespace opbench
