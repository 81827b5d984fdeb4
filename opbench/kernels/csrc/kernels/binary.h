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

// One of the four parts of a block, less the zero point.
template <class Byte>
inline F32 steps_at(const Byte* block, size_t part, int32_t zero_point) {
#ifdef OPBENCH_AVX2
  // A byte under the exponent of 2^23 needs no conversion. Part p is word p of each 128-bit lane,
  // so packing restores the order. The blend puts the exponent in two words that p does not need.
  constexpr uint8_t kSign = Byte(-1) < 0 ? 128 : 0;
  const __m256i bytes = __m256i(load<U8>(block) ^ kSign), high = _mm256_set1_epi32(0x4b000000);
  const __m256i both =
      part < 2 ? _mm256_blend_epi32(bytes, high, 0xcc) : _mm256_blend_epi32(bytes, high, 0x33);
  const int32_t first = int32_t(4 * part) + (part < 2 ? 0x0f808000 : 0x03808000);
  const I32 picks = I32{0, 1, 2, 3, 0, 1, 2, 3} + first;
  return F32(_mm256_shuffle_epi8(both, __m256i(picks))) - float((1 << 23) + kSign + zero_point);
#else
  return to_float(load_bytes(block + part * kLanes) - zero_point);
#endif
}

// `right(part)` gives the second operand's steps.
template <class Operation, class Byte, class Right>
inline void combine_block(const Byte* left, Right right, Byte* out, const BinaryParams& params) {
  const I32 zero = splat<I32>(params.out_zero);
  I32 levels[4];
  for (size_t part = 0; part < 4; ++part) {
    const F32 x = steps_at(left, part, params.a_zero);
    levels[part] = round_tame(Operation::of(x, right(part), params) * params.multiplier);
  }
  const Words sum = to_words(levels) + to_words({zero, zero, zero, zero});
#ifdef OPBENCH_AVX2
  store(out,
        Byte(-1) < 0 ? _mm256_packs_epi16(sum.ab, sum.cd) : _mm256_packus_epi16(sum.ab, sum.cd));
#else
  store_bytes(out, sum);
#endif
}

template <class Operation, class Byte>
void binary_as(const Byte* a, const Byte* b, Byte* out, size_t count, const BinaryParams params) {
  const auto block = [=](const Byte* left, const Byte* right, Byte* to) {
    combine_block<Operation>(
        left, [=](size_t part) { return steps_at(right, part, params.b_zero); }, to, params);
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

template <class Operation, class Byte>
void binary_rows_as(const Byte* a, const Byte* b, Byte* out, Span rows, size_t repeats,
                    const BinaryParams params) {
  for (size_t row = rows.begin, start = row * repeats; row < rows.end; ++row, start += repeats) {
    const auto right = [y = to_float(splat<I32>(b[row] - params.b_zero))](size_t) { return y; };
    for_each_block<kBlock>(repeats, [=](size_t i) {
      combine_block<Operation>(a + start + i, right, out + start + i, params);
    });
  }
}

template <class Operation>
void binary_rows(const uint8_t* a, const uint8_t* b, uint8_t* out, Span rows, size_t repeats,
                 QType type, const BinaryParams& params) {
  if (type == QType::quint8) return binary_rows_as<Operation>(a, b, out, rows, repeats, params);
  binary_rows_as<Operation>(reinterpret_cast<const int8_t*>(a), reinterpret_cast<const int8_t*>(b),
                            reinterpret_cast<int8_t*>(out), rows, repeats, params);
}

constexpr auto add_rows = binary_rows<Add>;
constexpr auto mul_rows = binary_rows<Mul>;
constexpr auto add = binary<Add>;
constexpr auto mul = binary<Mul>;

}  // namespace opbench::OPBENCH_TARGET
