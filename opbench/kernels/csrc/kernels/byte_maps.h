// Functions from one byte to another. Any of them can be a table; the simplest need none.
#pragma once

#include "simd/simd.h"
#ifdef OPBENCH_AVX2
#include "simd/avx2_tables.h"
#endif

namespace opbench::OPBENCH_TARGET {

template <class Bytes, class Function>
inline void map_bytes(const uint8_t* in, uint8_t* out, size_t count, Function function) {
  map_blocks(in, out, count, [=](const uint8_t* from, uint8_t* to, size_t block) {
    for (size_t i = 0; i < kBlock; i += sizeof(Bytes)) {
      store(to + block + i, Bytes(function(load<Bytes>(from + block + i))));
    }
  });
}

[[gnu::flatten]] inline void look_up(const uint8_t* in, uint8_t* out, size_t count,
                                     const uint8_t* entries) {
#ifdef OPBENCH_AVX2
  const auto map_by = [=](auto function) {
    uint8_t all[256], found[256];
    for (int at = 0; at < 256; ++at) all[at] = uint8_t(at);
    map_bytes<U8>(all, found, 256, function);
    return std::memcmp(found, entries, 256) == 0 && (map_bytes<U8>(in, out, count, function), true);
  };
  // The inputs' type is unknown here, so both are tried. Guessing pays only on long inputs.
  for (int sign = 0; count >= 32768 && sign <= 128; sign += 128) {
    if (map_by(guess_line(entries, sign)) || map_by(guess_mirrored(entries, sign))) return;
  }
#endif
  with_table(entries, [=](auto function) { map_bytes<U8>(in, out, count, function); });
}

template <class Bytes, class Byte>
inline void clamp_as(const uint8_t* in, uint8_t* out, size_t count, Byte lo, Byte hi) {
  const Bytes lows = Bytes(lo - Bytes{}), highs = Bytes(hi - Bytes{});
  map_bytes<Bytes>(in, out, count, [=](Bytes value) { return min(max(value, lows), highs); });
}

inline void clamp(const uint8_t* in, uint8_t* out, size_t count, QType type, int32_t lo,
                  int32_t hi) {
  if (type == QType::qint8) return clamp_as<I8>(in, out, count, int8_t(lo), int8_t(hi));
  clamp_as<U8>(in, out, count, uint8_t(lo), uint8_t(hi));
}

inline void invert(const uint8_t* in, uint8_t* out, size_t count) {
  map_bytes<U8>(in, out, count, [](U8 value) { return ~value; });
}

}  // namespace opbench::OPBENCH_TARGET
