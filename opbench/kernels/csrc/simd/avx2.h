// 256-bit x86. scalar.h says what each function does.
#pragma once

#include <immintrin.h>

#include "types.h"

namespace opbench::avx2 {

using F32 = float __attribute__((vector_size(32)));
using I32 = int32_t __attribute__((vector_size(32)));
using U32 = uint32_t __attribute__((vector_size(32)));
using F64 = double __attribute__((vector_size(32)));

inline I32 truncate(F32 value) { return I32(_mm256_cvttps_epi32(value)); }

inline F64 floor_nonnegative(F64 value) { return _mm256_floor_pd(value); }

inline F32 zero_nans(F32 value) {
  return _mm256_and_ps(value, _mm256_cmp_ps(value, value, _CMP_ORD_Q));
}

inline I32 round_for_bytes(F32 value) {
  const F32 capped = _mm256_min_ps(zero_nans(value), _mm256_set1_ps(1024.f));
  return I32(_mm256_cvtps_epi32(_mm256_max_ps(capped, _mm256_set1_ps(-1024.f))));
}

inline I32 round_add_saturate(F32 value, I32 offset) {
  const F32 rounded = _mm256_round_ps(zero_nans(value), _MM_FROUND_TO_NEAREST_INT);
  const auto half = [](__m128 whole, __m128i addend) {
    const F64 sum = _mm256_cvtps_pd(whole) + _mm256_cvtepi32_pd(addend);
    // Too low converts to INT32_MIN by itself.
    return _mm256_cvtpd_epi32(_mm256_min_pd(sum, _mm256_set1_pd(INT32_MAX)));
  };
  return I32(_mm256_setr_m128i(
      half(_mm256_castps256_ps128(rounded), _mm256_castsi256_si128(__m256i(offset))),
      half(_mm256_extractf128_ps(rounded, 1), _mm256_extracti128_si256(__m256i(offset), 1))));
}

template <class Byte>
inline void store_bytes(Byte* out, const I32 (&values)[4]) {
  const __m256i ab = _mm256_packs_epi32(__m256i(values[0]), __m256i(values[1]));
  const __m256i cd = _mm256_packs_epi32(__m256i(values[2]), __m256i(values[3]));
  const __m256i bytes = Byte(-1) < 0 ? _mm256_packs_epi16(ab, cd) : _mm256_packus_epi16(ab, cd);
  // Packing works within 128-bit lanes; this restores the order.
  const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm256_permutevar8x32_epi32(bytes, order));
}

}  // namespace opbench::avx2
