// Functions from one byte to another. Any of them can be a table; the simplest need none.
#pragma once

#include "simd/simd.h"

namespace opbench::OPBENCH_TARGET {

template <class Bytes, class Function>
inline void map_bytes(const uint8_t* in, uint8_t* out, size_t count, Function function) {
  map_blocks(in, out, count, [=](const uint8_t* from, uint8_t* to, size_t block) {
    for (size_t i = 0; i < kBlock; i += sizeof(Bytes)) {
      store(to + block + i, Bytes(function(load<Bytes>(from + block + i))));
    }
  });
}

inline void look_up(const uint8_t* in, uint8_t* out, size_t count, const uint8_t* entries) {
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
