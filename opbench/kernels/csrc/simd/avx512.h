// 512-bit x86 (F, BW, DQ and VL). scalar.h says what each function does.
#pragma once

// GCC 12 warns about the deliberately undefined operands inside its own intrinsics.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include "types.h"

namespace opbench::avx512 {

using F32 = float __attribute__((vector_size(64)));
using I32 = int32_t __attribute__((vector_size(64)));
using U32 = uint32_t __attribute__((vector_size(64)));
using F64 = double __attribute__((vector_size(64)));

inline I32 truncate(F32 value) { return I32(_mm512_cvttps_epi32(value)); }

inline F64 floor_nonnegative(F64 value) { return _mm512_floor_pd(value); }

inline __mmask16 not_nan(F32 value) { return _mm512_cmp_ps_mask(value, value, _CMP_ORD_Q); }

inline I32 round_for_bytes(F32 value) {
  constexpr int kSmallerMagnitudeSameSign = 0b0010;
  const F32 clamped = _mm512_range_ps(value, _mm512_set1_ps(1024.f), kSmallerMagnitudeSameSign);
  return I32(_mm512_maskz_cvtps_epi32(not_nan(value), clamped));
}

inline I32 round_add_saturate(F32 value, I32 offset) {
  const F32 rounded = _mm512_maskz_roundscale_ps(not_nan(value), value, _MM_FROUND_TO_NEAREST_INT);
  const auto half = [](__m256 whole, __m256i addend) {
    const F64 sum = _mm512_cvtps_pd(whole) + _mm512_cvtepi32_pd(addend);
    // Too low converts to INT32_MIN by itself.
    return _mm512_cvtpd_epi32(_mm512_min_pd(sum, _mm512_set1_pd(INT32_MAX)));
  };
  const __m256i low =
      half(_mm512_castps512_ps256(rounded), _mm512_castsi512_si256(__m512i(offset)));
  const __m256i high =
      half(_mm512_extractf32x8_ps(rounded, 1), _mm512_extracti32x8_epi32(__m512i(offset), 1));
  return I32(_mm512_inserti32x8(_mm512_castsi256_si512(low), high, 1));
}

template <class Byte>
inline void store_bytes(Byte* out, const I32 (&values)[4]) {
  const __m512i ab = _mm512_packs_epi32(__m512i(values[0]), __m512i(values[1]));
  const __m512i cd = _mm512_packs_epi32(__m512i(values[2]), __m512i(values[3]));
  const __m512i bytes = Byte(-1) < 0 ? _mm512_packs_epi16(ab, cd) : _mm512_packus_epi16(ab, cd);
  // Packing works within 128-bit lanes; this restores the order.
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  _mm512_storeu_si512(out, _mm512_permutexvar_epi32(order, bytes));
}

}  // namespace opbench::avx512
