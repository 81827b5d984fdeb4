// 256-bit x86, with F16C. scalar.h says what each function does.
#pragma once

#include <immintrin.h>

#include "types.h"

#define OPBENCH_AVX2

namespace opbench::avx2 {

using F32 = float __attribute__((vector_size(32)));
using I32 = int32_t __attribute__((vector_size(32)));
using U32 = uint32_t __attribute__((vector_size(32)));
using F64 = double __attribute__((vector_size(32)));
using U8 = uint8_t __attribute__((vector_size(32)));
using I8 = int8_t __attribute__((vector_size(32)));

constexpr bool kFlushesDenormals = false;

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

struct Words {
  __m256i ab, cd;
};

inline Words to_words(const I32 (&values)[4]) {
  return {_mm256_packs_epi32(__m256i(values[0]), __m256i(values[1])),
          _mm256_packs_epi32(__m256i(values[2]), __m256i(values[3]))};
}

inline Words operator+(Words a, Words b) {
  return {_mm256_adds_epi16(a.ab, b.ab), _mm256_adds_epi16(a.cd, b.cd)};
}

// NaN and overflow convert to the lowest integer, so one test per block replaces guards on each
// value.
inline Words round_to_words(const F32 (&values)[4]) {
  const auto each = [&](auto round) {
    return to_words({round(values[0]), round(values[1]), round(values[2]), round(values[3])});
  };
  const Words words = each([](F32 value) { return I32(_mm256_cvtps_epi32(value)); });
  if (__builtin_expect(_mm256_movemask_epi8(_mm256_cmpeq_epi16(_mm256_min_epi16(words.ab, words.cd),
                                                               _mm256_set1_epi16(INT16_MIN))) == 0,
                       1))
    return words;
  return each([](F32 value) { return round_for_bytes(value); });
}

template <class Byte>
inline void store_bytes(Byte* out, Words words) {
  const auto [ab, cd] = words;
  const __m256i bytes = Byte(-1) < 0 ? _mm256_packs_epi16(ab, cd) : _mm256_packus_epi16(ab, cd);
  // Packing works within 128-bit lanes; this restores the order.
  const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm256_permutevar8x32_epi32(bytes, order));
}

inline I32 round_tame(F32 value) { return I32(_mm256_cvtps_epi32(value)); }

inline F32 to_float(I32 value) { return _mm256_cvtepi32_ps(__m256i(value)); }

// Both halves convert exactly, so the sum rounds once.
inline F32 to_float(U32 value) {
  return to_float(I32(value >> 16)) * 65536.f + to_float(I32(value & 0xffff));
}

template <class Byte>
inline I32 load_bytes(const Byte* from) {
  const __m128i bytes = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(from));
  return I32(Byte(-1) < 0 ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
}

inline void store_low_halves(uint8_t* out, U32 value) {
  const __m256i low = __m256i(value & 0xffff);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(out),
                   _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
}

inline U32 load_halves(const uint16_t* from) {
  return U32(_mm256_cvtepu16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}

inline F32 load_float16(const uint16_t* from) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
}

inline void store_float16(uint16_t* out, F32 value) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(out),
                   _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

inline void store_low_bytes(uint8_t* out, I32 value) {
  const __m256i picked = _mm256_shuffle_epi8(__m256i(value), _mm256_set1_epi32(0x0c080400));
  _mm_storel_epi64(
      reinterpret_cast<__m128i*>(out),
      _mm_unpacklo_epi32(_mm256_castsi256_si128(picked), _mm256_extracti128_si256(picked, 1)));
}

// Packing and shuffling work within 128-bit lanes; this restores the order.
inline __m256i in_order(__m256i value) { return _mm256_permute4x64_epi64(value, 0xd8); }

inline void store_high_halves(uint16_t* out, U32 a, U32 b) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(out),
                      in_order(_mm256_packus_epi32(__m256i(a >> 16), __m256i(b >> 16))));
}

inline I32 even_lanes(I32 a, I32 b) {
  return I32(in_order(__m256i(_mm256_shuffle_ps(F32(a), F32(b), 0x88))));
}

inline I32 odd_lanes(I32 a, I32 b) {
  return I32(in_order(__m256i(_mm256_shuffle_ps(F32(a), F32(b), 0xdd))));
}

// Only the last of the three steps crosses the 128-bit lanes.
[[gnu::always_inline]] inline void transpose(I32* rows) {
  F32 a[8], b[8];
  for (int i = 0; i < 4; ++i) {
    a[i] = _mm256_shuffle_ps(F32(rows[2 * i]), F32(rows[2 * i + 1]), 0x88);
    a[i + 4] = _mm256_shuffle_ps(F32(rows[2 * i]), F32(rows[2 * i + 1]), 0xdd);
  }
  for (int i = 0; i < 4; ++i) {
    b[i] = _mm256_shuffle_ps(a[2 * i], a[2 * i + 1], 0x88);
    b[i + 4] = _mm256_shuffle_ps(a[2 * i], a[2 * i + 1], 0xdd);
  }
  for (int i = 0; i < 4; ++i) {
    rows[i] = I32(_mm256_permute2f128_ps(b[2 * i], b[2 * i + 1], 0x20));
    rows[i + 4] = I32(_mm256_permute2f128_ps(b[2 * i], b[2 * i + 1], 0x31));
  }
}

inline U32 load_byte_pairs(const uint8_t* from) {
  return U32(_mm256_cvtepu8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}

inline void store_byte_pairs(uint8_t* out, U32 value) {
  const __m256i picked =
      _mm256_shuffle_epi8(__m256i(value), _mm256_set1_epi64x(0x0e0c0a0806040200));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(out), _mm256_castsi256_si128(in_order(picked)));
}

inline F32 round_to_whole(F32 value) { return _mm256_round_ps(value, _MM_FROUND_TO_NEAREST_INT); }

inline F32 clamp_floats(F32 value, F32 lo, F32 hi) {
  return _mm256_min_ps(_mm256_max_ps(value, lo), hi);
}

inline U32 sum_bytes(U32 value) { return U32(_mm256_sad_epu8(__m256i(value), __m256i{})); }

inline uint32_t sum_lanes(U32 value) {
  __m128i sum = _mm_add_epi32(_mm256_castsi256_si128(__m256i(value)),
                              _mm256_extracti128_si256(__m256i(value), 1));
  sum = _mm_add_epi32(sum, _mm_srli_si128(sum, 8));
  return static_cast<uint32_t>(_mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_srli_si128(sum, 4))));
}

// A shuffle looks up 16 entries, and gives 0 for a negative index. Each half of the table is kept
// as differences between its rows, so the shuffles up to an index's row cancel down to its entry.
template <class Use>
inline void with_table(const uint8_t* entries, Use use) {
  const auto row = [entries](int at) {
    const auto* from = reinterpret_cast<const __m128i*>(entries + 16 * at);
    return _mm256_broadcastsi128_si256(_mm_loadu_si128(from));
  };
  __m256i differences[16];
  for (int at = 0; at < 16; ++at) differences[at] = at % 8 ? row(at) ^ row(at - 1) : row(at);
  use([&differences](U8 index) {
    __m256i low{}, high{}, within = __m256i(index & 127);
    for (int at = 0; at < 8; ++at) {
      low ^= _mm256_shuffle_epi8(differences[at], within);
      high ^= _mm256_shuffle_epi8(differences[at + 8], within);
      within = _mm256_sub_epi8(within, _mm256_set1_epi8(16));
    }
    return U8(_mm256_blendv_epi8(low, high, __m256i(index)));
  });
}

}  // namespace opbench::avx2
