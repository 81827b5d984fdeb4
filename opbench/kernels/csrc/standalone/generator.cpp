#include "standalone/generator.h"

#include <algorithm>
#include <cmath>

#include "quantize.h"
#include "simd/soft_float16.h"

namespace opbench::standalone {

Buffer Generator::floats(size_t count, double size, bool with_nan) {
  constexpr float kEdges[] = {0.f,    -0.f,     .5f,       -.5f,    1.5f,     2.5f,
                              1e-45f, -1e-39f,  0x1p31f,   0x1p32f, -0x1p31f, 8388607.5f,
                              -3e38f, INFINITY, -INFINITY, NAN};
  const bool has_edges = awkward_ && between(0, 1);
  std::normal_distribution<double> normal;
  const Buffer buffer(count * sizeof(float));
  for (size_t i = 0; i < count; ++i) {
    const double value = std::clamp(normal(random_) * size, -3e38, 3e38);
    const bool is_edge = has_edges && between(0, 9) == 0;
    buffer.as<float>()[i] = is_edge ? kEdges[between(0, 14 + with_nan)] : static_cast<float>(value);
  }
  return buffer;
}

Buffer Generator::floats(size_t count, double size, bool with_nan, FloatType type) {
  const Buffer wide = floats(count, size, with_nan);
  if (type == FloatType::float32) return wide;
  const Buffer narrow(count * sizeof(uint16_t));
  for (size_t i = 0; i < count; ++i) {
    const float value = wide.as<float>()[i];
    uint32_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    narrow.as<uint16_t>()[i] =
        type == FloatType::float16 ? to_float16(value) : uint16_t(bits >> 16);
  }
  return narrow;
}

Channels Generator::channels(QType type, size_t count) {
  std::vector<float> scales(count);
  std::vector<int32_t> zero_points(count);
  const bool may_be_absurd = between(0, 3) == 0;
  for (float& each : scales) each = static_cast<float>(scale(may_be_absurd));
  for (int32_t& each : zero_points) each = zero_point(type);
  return {copy_of(scales), copy_of(zero_points)};
}

Buffer Generator::bytes(size_t count) {
  const bool is_extreme = awkward_ && between(0, 3) == 0;  // the largest sums
  const uint8_t extreme = between(0, 1) ? 0xff : 0x7f;
  const Buffer buffer(count);
  for (size_t i = 0; i < count; ++i) {
    buffer.as()[i] = is_extreme && between(0, 99) ? extreme : static_cast<uint8_t>(random_());
  }
  return buffer;
}

double Generator::scale(bool may_be_absurd) {
  constexpr double kAbsurd[] = {4e-39, 1e-37, 1e-20, 1e20, 2e38};
  if (!awkward_) return 0.04;
  if (may_be_absurd && between(0, 9) == 0) return static_cast<float>(kAbsurd[between(0, 4)]);
  return between(0, 3) ? static_cast<float>(1e-4 * static_cast<double>(between(1, 3000))) : 1;
}

int32_t Generator::zero_point(QType type) {
  if (type == QType::qint32) return static_cast<int32_t>(random_()) >> between(0, 31);
  return levels_of(type).min + static_cast<int32_t>(awkward_ ? between(0, 255) : 60);
}

}  // namespace opbench::standalone
