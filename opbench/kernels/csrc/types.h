// Plain data shared by the drivers and the per-instruction-set kernels.
#pragma once

#include <cstddef>
#include <cstdint>

namespace opbench {

using std::size_t;

enum class QType { quint8, qint8, qint32 };

// Any dense array, whatever its axis order, is [outer][channels][inner] in memory.
struct ChannelLayout {
  size_t outer, channels, inner;
};

// One multiplier and one zero point per channel.
struct ChannelParams {
  ChannelLayout layout;
  const float* multipliers;
  const int32_t* zero_points;
};

// A half-open range of positions.
struct Span {
  size_t begin, end;
};

struct Range {
  float lo, hi;
};

// Equal neighbours would wait on one counter, so binning spreads them over several histograms.
constexpr size_t kHistogramCopies = 4;

}  // namespace opbench
