// 512-bit x86 (F, BW, DQ and VL, and VBMI where it is found). scalar.h says what each function
// does.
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
using U8 = uint8_t __attribute__((vector_size(64)));
using I8 = int8_t __attribute__((vector_size(64)));

constexpr bool kFlushesDenormals = false;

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

struct Words {
  __m512i ab, cd;
};

inline Words to_words(const I32 (&values)[4]) {
  return {_mm512_packs_epi32(__m512i(values[0]), __m512i(values[1])),
          _mm512_packs_epi32(__m512i(values[2]), __m512i(values[3]))};
}

inline Words operator+(Words a, Words b) {
  return {_mm512_adds_epi16(a.ab, b.ab), _mm512_adds_epi16(a.cd, b.cd)};
}

// NaN and overflow convert to the lowest integer, so one test per block replaces guards on each
// value.
inline Words round_to_words(const F32 (&values)[4]) {
  const auto each = [&](auto round) {
    return to_words({round(values[0]), round(values[1]), round(values[2]), round(values[3])});
  };
  const Words words = each([](F32 value) { return I32(_mm512_cvtps_epi32(value)); });
  if (__builtin_expect(_mm512_cmpeq_epi16_mask(_mm512_min_epi16(words.ab, words.cd),
                                               _mm512_set1_epi16(INT16_MIN)) == 0,
                       1))
    return words;
  return each([](F32 value) { return round_for_bytes(value); });
}

template <class Byte>
inline void store_bytes(Byte* out, Words words) {
  const auto [ab, cd] = words;
  const __m512i bytes = Byte(-1) < 0 ? _mm512_packs_epi16(ab, cd) : _mm512_packus_epi16(ab, cd);
  // Packing works within 128-bit lanes; this restores the order.
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  _mm512_storeu_si512(out, _mm512_permutexvar_epi32(order, bytes));
}

inline I32 round_tame(F32 value) { return I32(_mm512_cvtps_epi32(value)); }

inline F32 to_float(I32 value) { return _mm512_cvtepi32_ps(__m512i(value)); }
inline F32 to_float(U32 value) { return _mm512_cvtepu32_ps(__m512i(value)); }

template <class Byte>
inline I32 load_bytes(const Byte* from) {
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  return I32(Byte(-1) < 0 ? _mm512_cvtepi8_epi32(bytes) : _mm512_cvtepu8_epi32(bytes));
}

inline void store_low_halves(uint8_t* out, U32 value) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm512_cvtepi32_epi16(__m512i(value)));
}

inline U32 load_halves(const uint16_t* from) {
  return U32(_mm512_cvtepu16_epi32(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))));
}

inline F32 load_float16(const uint16_t* from) {
  return _mm512_cvtph_ps(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)));
}

inline void store_float16(uint16_t* out, F32 value) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(out),
                      _mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

inline void store_low_bytes(uint8_t* out, I32 value) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(out), _mm512_cvtepi32_epi8(__m512i(value)));
}

inline void store_high_halves(uint16_t* out, U32 a, U32 b) {
  const U32 odd_halves =
      U32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * 0x40004 + 0x30001;
  _mm512_storeu_si512(out, _mm512_permutex2var_epi16(__m512i(a), __m512i(odd_halves), __m512i(b)));
}

constexpr I32 kEvens = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};

inline I32 even_lanes(I32 a, I32 b) {
  return I32(_mm512_permutex2var_epi32(__m512i(a), __m512i(kEvens), __m512i(b)));
}

inline I32 odd_lanes(I32 a, I32 b) {
  return I32(_mm512_permutex2var_epi32(__m512i(a), __m512i(kEvens + 1), __m512i(b)));
}

inline U32 load_byte_pairs(const uint8_t* from) {
  return U32(_mm512_cvtepu8_epi16(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))));
}

inline void store_byte_pairs(uint8_t* out, U32 value) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm512_cvtepi16_epi8(__m512i(value)));
}

inline F32 round_to_whole(F32 value) {
  return _mm512_roundscale_ps(value, _MM_FROUND_TO_NEAREST_INT);
}

inline F32 clamp_floats(F32 value, F32 lo, F32 hi) {
  return _mm512_min_ps(_mm512_max_ps(value, lo), hi);
}

inline U32 sum_bytes(U32 value) { return U32(_mm512_sad_epu8(__m512i(value), __m512i{})); }

inline uint32_t sum_lanes(U32 value) {
  return static_cast<uint32_t>(_mm512_reduce_add_epi32(__m512i(value)));
}

// The first AVX-512 CPUs lack VBMI's byte permute. OPBENCH_WITHOUT_VBMI tests their path anywhere.
inline bool has_byte_permute() {
#ifdef OPBENCH_WITHOUT_VBMI
  return false;
#else
  return __builtin_cpu_supports("avx512vbmi");
#endif
}

// In assembly, since enabling VBMI for the compiler would let it use VBMI on every path.
inline __m512i permute_bytes(__m512i low, __m512i index, __m512i high) {
  asm volatile("vpermi2b %2, %1, %0" : "+v"(index) : "v"(low), "v"(high));
  return index;
}

template <class Use>
inline void with_table(const uint8_t* entries, Use use) {
  const __m512i a = _mm512_loadu_si512(entries), b = _mm512_loadu_si512(entries + 64);
  const __m512i c = _mm512_loadu_si512(entries + 128), d = _mm512_loadu_si512(entries + 192);
  if (has_byte_permute()) {
    return use([=](U8 bytes) {
      const __m512i index = __m512i(bytes);
      return U8(_mm512_mask_blend_epi8(_mm512_movepi8_mask(index), permute_bytes(a, index, b),
                                       permute_bytes(c, index, d)));
    });
  }
  // As 128 words: half the index finds a word, and its lowest bit picks the byte.
  using Indices = uint16_t __attribute__((vector_size(64)));
  const auto by_words = [=](Indices index) {
    const __m512i at = __m512i(index >> 1);
    const Indices word = (index & 128) != 0 ? Indices(_mm512_permutex2var_epi16(c, at, d))
                                            : Indices(_mm512_permutex2var_epi16(a, at, b));
    return word >> ((index & 1) << 3);
  };
  use([=](U8 bytes) {
    return U8((by_words(Indices(bytes)) & 255) | by_words(Indices(bytes) >> 8) << 8);
  });
}

}  // namespace opbench::avx512
