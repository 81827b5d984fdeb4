#include "unary.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <stdexcept>

#include "binary.h"
#include "dispatch.h"
#include "quantize.h"
#include "thread_pool.h"

namespace opbench {
namespace {

// Indexed by a value's bit pattern.
using Table = std::array<uint8_t, 256>;

template <class Body>
void run(const ByteMap& map, const char* algorithm, Body body) {
  const KernelTable& kernels = active_table();
  record_trace(kernels, algorithm);
  if (map.count == 0) return;
  parallel_for(map.count, kByteGrain, [&](Span span) {
    body(kernels, map.in + span.begin, map.out + span.begin, span.end - span.begin);
  });
}

void copy(const ByteMap& map) {
  run(map, "copy", [](auto&, auto in, auto out, size_t count) { std::memcpy(out, in, count); });
}

void look_up(const ByteMap& map, const Table& table) {
  run(map, "table", [&](auto& kernels, auto in, auto out, size_t count) {
    kernels.look_up(in, out, count, table.data());
  });
}

Affine checked(Affine result) {
  checked_scale(result.scale);
  return result;
}

void check_finite(double constant) {
  if (!std::isfinite(constant)) throw std::invalid_argument("the scalar must be finite");
}

void quantize_floats(const float* x, size_t count, float multiplier, int32_t zero_point, QType type,
                     uint8_t* out) {
  quantize(x, out, type, {{1, 1, count}, &multiplier, &zero_point});
}

long sigmoid_level(double x) { return std::lrint(256 / (1 + std::exp(-x))); }

// Levels from 0 to 256 for the inputs k * scale and -k * scale. An exp for each would cost more
// than a small call, so they come from powers of one, except where a tie is too close to call.
Table sigmoid_table(Affine given, QType type) {
  const Levels levels = levels_of(type);
  const int above = levels.max - given.zero_point, below = given.zero_point - levels.min;
  Table table;
  const auto set = [&](int k, long level) {
    table[static_cast<uint8_t>(given.zero_point + k)] =
        static_cast<uint8_t>(std::min(level, 255L) + levels.min);
  };
  const double ratio = std::exp(-given.scale);
  double power = 1;
  for (int k = 0; k <= std::max(above, below); ++k) {
    const double exact = 256 / (1 + power);
    const long level = std::lrint(exact);
    const bool is_close = std::fabs(exact - static_cast<double>(level)) > 0.5 - 1e-9;
    if (k <= above) set(k, is_close ? sigmoid_level(k * given.scale) : level);
    if (k <= below) set(-k, is_close ? sigmoid_level(-k * given.scale) : 256 - level);
    if (level < 256 || is_close) power *= ratio;  // once saturated, stay clear of slow denormals
  }
  return table;
}

}  // namespace

Affine add_scalar(const ByteMap& map, Affine given, double constant) {
  check_finite(constant);
  const Levels levels = levels_of(map.type);
  const double steps = std::rint(constant / given.scale), shifted = given.zero_point - steps;
  if (shifted >= levels.min && shifted <= levels.max) {
    copy(map);
    return {given.scale, static_cast<int32_t>(shifted)};
  }
  const bool is_low = shifted < levels.min;
  const double span = is_low ? levels.max - shifted : shifted - levels.min;
  const Affine result = checked({span / 255 * given.scale, is_low ? levels.min : levels.max});
  const float multiplier = checked_scale(given.scale) * (1.f / checked_scale(result.scale));

  float inputs[256];
  const int sign = map.type == QType::qint8 ? 128 : 0;
  for (int bits = 0; bits < 256; ++bits) {
    inputs[bits] = static_cast<float>((bits ^ sign) - sign - given.zero_point + steps);
  }
  Table table;
  quantize_floats(inputs, 256, multiplier, result.zero_point, map.type, table.data());
  look_up(map, table);
  return result;
}

Affine mul_scalar(const ByteMap& map, Affine given, double constant) {
  check_finite(constant);
  if (constant == 0) {
    run(map, "zeros", [](auto&, auto, auto out, size_t count) { std::memset(out, 0, count); });
    return {1, 0};
  }
  const Affine scaled = checked({std::fabs(constant) * given.scale, given.zero_point});
  if (constant > 0) {
    copy(map);
    return scaled;
  }
  // max + min - value is the complement, for both types.
  run(map, "invert", [](auto& kernels, auto... arguments) { kernels.invert(arguments...); });
  const Levels levels = levels_of(map.type);
  return {scaled.scale, levels.max + levels.min - given.zero_point};
}

Affine relu6(const ByteMap& map, Affine given) {
  const float steps = std::min(6 * (1.f / checked_scale(given.scale)), 256.f);
  const auto six = static_cast<int32_t>(std::lrint(steps)) + given.zero_point;
  run(map, "clamp", [&](auto& kernels, auto... arguments) {
    kernels.clamp(arguments..., map.type, given.zero_point, std::min(six, levels_of(map.type).max));
  });
  return given;
}

Affine sigmoid(const ByteMap& map, Affine given) {
  look_up(map, sigmoid_table(given, map.type));
  return {1.0 / 256, levels_of(map.type).min};
}

// The table is the chain itself, run on every possible byte.
Affine hardswish(const ByteMap& map, Affine given, Affine product) {
  Table all, shifted, gate, gated, table;
  std::iota(all.begin(), all.end(), 0);
  const auto between = [&](const Table& from, Table& to) {
    return ByteMap{from.data(), to.data(), 256, map.type};
  };
  const Affine gating = relu6(between(shifted, gate), add_scalar(between(all, shifted), given, 3));
  mul({all.data(), given}, {gate.data(), gating}, gated.data(), product, 256, map.type);
  const Affine result = mul_scalar(between(gated, table), product, 1.0 / 6);
  look_up(map, table);
  return result;
}

}  // namespace opbench
