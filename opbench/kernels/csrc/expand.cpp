#include "expand.h"

#include <algorithm>
#include <cstring>

namespace opbench {
namespace {

// Returns the end of what it wrote.
uint8_t* expand_from(const uint8_t* from, const StridedAxis* axis, const StridedAxis* last,
                     uint8_t* out) {
  const auto [length, stride] = *axis;
  const auto at = [&, step = stride](size_t i) {
    return from + static_cast<std::ptrdiff_t>(i) * step;
  };
  if (axis == last) {
    if (stride == 0) return std::fill_n(out, length, *from);
    if (stride == 1) return std::copy_n(from, length, out);
    for (size_t i = 0; i < length; ++i) out[i] = *at(i);
    return out + length;
  }
  if (stride != 0) {
    for (size_t i = 0; i < length; ++i) out = expand_from(at(i), axis + 1, last, out);
    return out;
  }
  // Repeats by doubling, until the part to copy from is as large as stays in L1.
  constexpr size_t kLargestSource = 8192;
  size_t source = static_cast<size_t>(expand_from(from, axis + 1, last, out) - out);
  const size_t total = source * length;
  for (size_t done = source; done < total;) {
    const size_t copied = std::min(source, total - done);
    std::memcpy(out + done, out, copied);
    done += copied;
    if (done <= kLargestSource) source = done;
  }
  return out + total;
}

}  // namespace

std::vector<StridedAxis> simplified(const std::vector<StridedAxis>& axes) {
  std::vector<StridedAxis> kept;
  for (const StridedAxis axis : axes) {
    if (axis.length == 1) continue;
    if (kept.empty() || kept.back().stride != axis.stride * std::ptrdiff_t(axis.length)) {
      kept.push_back(axis);
    } else {
      kept.back() = {kept.back().length * axis.length, axis.stride};
    }
  }
  if (kept.empty()) kept.push_back({1, 1});
  return kept;
}

void expand(const uint8_t* from, const std::vector<StridedAxis>& axes, uint8_t* out) {
  expand_from(from, &axes.front(), &axes.back(), out);
}

}  // namespace opbench
