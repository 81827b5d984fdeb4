// out = clamp(rne(f(a - a_zero, b - b_zero) * multiplier) + out_zero), in float32 throughout.
#pragma once

#include "simd/simd.h"

namespace opbench::OPBENCH_TARGET {

struct Add {
  static F32 of(F32 a, F32 b, const BinaryParams& params) {
    return a * params.a_scale + b * params.b_scale;
  }
};

// The product of two 9-bit integers is exact in float32.
struct Mul {
  static F32 of(F32 a, F32 b, const BinaryParams&) { return a * b; }
};

template <class Operation, class Byte>
void binary_as(const Byte* a, const Byte* b, Byte* out, size_t count, const BinaryParams params) {
  const I32 zero = splat<I32>(params.out_zero);
  const Words zero_points = to_words({zero, zero, zero, zero});
  const auto block = [=](const Byte* left, const Byte* right, Byte* to) {
    I32 levels[4];
    for (size_t part = 0; part < 4; ++part) {
      const F32 x = to_float(load_bytes(left + part * kLanes) - params.a_zero);
      const F32 y = to_float(load_bytes(right + part * kLanes) - params.b_zero);
      levels[part] = round_tame(Operation::of(x, y, params) * params.multiplier);
    }
    store_bytes(to, to_words(levels) + zero_points);
  };
  size_t i = 0;
  for (; i + kBlock <= count; i += kBlock) block(a + i, b + i, out + i);
  if (i == count) return;
  // No overlapping last block here: `out` may be an operand.
  Byte left[kBlock] = {}, right[kBlock] = {};
  std::memcpy(left, a + i, count - i);
  std::memcpy(right, b + i, count - i);
  block(left, right, left);
  std::memcpy(out + i, left, count - i);
}

template <class Operation>
void binary(const uint8_t* a, const uint8_t* b, uint8_t* out, size_t count, QType type,
            const BinaryParams& params) {
  if (type == QType::quint8) return binary_as<Operation>(a, b, out, count, params);
  binary_as<Operation>(reinterpret_cast<const int8_t*>(a), reinterpret_cast<const int8_t*>(b),
                       reinterpret_cast<int8_t*>(out), count, params);
}

constexpr auto add = binary<Add>;
constexpr auto mul = binary<Mul>;

}  // namespace opbench::OPBENCH_TARGET
