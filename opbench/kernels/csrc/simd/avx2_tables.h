// Cheaper functions than AVX2's 16 shuffles, for tables of two common shapes. Each is a guess that
// the caller must check against every entry. `sign` is 128 for qint8, and otherwise 0.
#pragma once

#include "simd/simd.h"

namespace opbench::avx2 {

// A line with a slope under 1, in fixed point, as add_scalar's tables mostly are.
inline auto guess_line(const uint8_t* entries, uint8_t sign) {
  int32_t heights[256], slope = 0, lowest = 0, highest = 0, fine = 0;
  for (int at = 0; at < 256; ++at) heights[at] = (entries[at ^ sign] ^ sign) << 16;
  // The offsets that the entries need spread least at the best slope, which bisection finds.
  const int32_t chord = (heights[255] - heights[0]) / 255;
  for (int32_t from = max(chord - 257, 0), to = min(chord + 257, 65535); from <= to;) {
    slope = (from + to) / 2, lowest = INT32_MAX, highest = INT32_MIN;
    for (int at = 0; at < 256; ++at) {
      const int32_t offset = (heights[at] - at * slope) * 32 + at / 8;  // Its low bits say where.
      lowest = min(lowest, offset), highest = max(highest, offset);
    }
    const int32_t spread = (highest >> 5) - (lowest >> 5);
    if (spread < 65536 - 16 || spread > 4 * 65536) break;  // The line fits, or none will.
    (highest & 31) > (lowest & 31) ? from = slope + 1 : to = slope - 1;
  }
  // The addend has 8 bits of fraction. A byte below the input supplies the finer ones.
  const int64_t least = (highest >> 5) * 256LL, room = ((lowest >> 5) + 65536) * 256LL - least;
  while (room > 0 && fine < 255 && ((fine * slope - least) & 65535) >= room) ++fine;
  const auto addend = uint16_t(((least - fine * slope + 65535) >> 16) + (sign << 8));
  return [=](U8 bytes) {
    const auto scaled = [=](__m256i words) {
      return __m256i((U16(_mm256_mulhi_epu16(words, _mm256_set1_epi16(slope))) + addend) >> 8);
    };
    const __m256i below = _mm256_set1_epi8(fine), x = __m256i(bytes ^ sign);
    return U8(_mm256_packus_epi16(scaled(_mm256_unpacklo_epi8(below, x)),
                                  scaled(_mm256_unpackhi_epi8(below, x))));
  };
}

// A curve that mirrors about level 128 and is flat 127 steps from there, as sigmoid's mostly is.
// One side needs half the shuffles. Its rows are kept as differences, as in with_table.
inline auto guess_mirrored(const uint8_t* entries, uint8_t sign) {
  const auto level = [=](int at) { return entries[min(at, 255) ^ sign] ^ sign; };
  int middle = 0;
  while (middle < 255 && level(middle) < 128) ++middle;
  uint8_t side[16 + 128] = {};
  for (int k = 0; k < 128; ++k)
    side[16 + k] = uint8_t(k <= middle ? level(middle - k) : 256 - level(middle + k));
  __m256i rows[8];
  for (int at = 0; at < 8; ++at) {
    const uint8_t* row = side + 16 * at;
    rows[at] = _mm256_broadcastsi128_si256(load<__m128i>(row) ^ load<__m128i>(row + 16));
  }
  return [=](U8 bytes) {
    const __m256i x = __m256i(bytes ^ uint8_t(sign ^ 128));
    const __m256i steps = _mm256_subs_epi8(x, _mm256_set1_epi8(middle - 128));
    __m256i found{}, within = _mm256_abs_epi8(steps);
    for (int at = 0; at < 8; ++at) {
      found ^= _mm256_shuffle_epi8(rows[at], within);
      within = _mm256_subs_epi8(within, _mm256_set1_epi8(16));
    }
    // Above the middle this is 256 - found, which saturates at 255.
    const __m256i is_above = __m256i(I8(steps) > 0);
    return U8(_mm256_subs_epu8(found, _mm256_abs_epi8(is_above)) ^ is_above) ^ sign;
  };
}

}  // namespace opbench::avx2
