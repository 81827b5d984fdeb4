// The three types of float that the kernels read and write. All arithmetic is in float32.
#pragma once

#include "simd/simd.h"

namespace opbench::OPBENCH_TARGET {

constexpr int32_t kInfinityBits = 0x7f800000, kNanBits = 0x7fc00000;

inline I32 bits_of(F32 value) { return load<I32>(&value); }
inline F32 from_bits(I32 bits) { return load<F32>(&bits); }

// These order as the values' sizes do, with NaN on top.
inline I32 size_bits(F32 value) { return bits_of(value) & INT32_MAX; }

// CPUs disagree on the sign and payload of a NaN that they make, so outputs all get the same one.
inline F32 with_plain_nan(F32 value) {
  return from_bits(size_bits(value) > kInfinityBits ? splat<I32>(kNanBits) : bits_of(value));
}

struct Float32 {
  using Stored = float;
  static constexpr float kLeastNormal = 0x1p-126f;
  static F32 read(const Stored* from) { return load<F32>(from); }
  static void write(Stored* to, F32 value) { store(to, value); }
  static F32 round(F32 value) { return value; }
};

// A NaN stays one if its low 16 bits are clear, as they are in every NaN made from bfloat16 values.
struct BFloat16 {
  using Stored = uint16_t;
  static constexpr float kLeastNormal = 0x1p-126f;
  static F32 read(const Stored* from) { return from_bits(I32(load_halves(from) << 16)); }
  static void write(Stored* to, F32 value) {
    store_low_halves(reinterpret_cast<uint8_t*>(to), carried(value) >> 16);
  }
  static F32 round(F32 value) { return from_bits(I32(carried(value) & 0xffff0000)); }

 private:
  static U32 carried(F32 value) {
    const U32 bits = U32(bits_of(value));
    return (bits & 0x10000) != 0 ? bits + 0x8000 : bits + 0x7fff;
  }
};

struct Float16 {
  using Stored = uint16_t;
  static constexpr float kLeastNormal = 0x1p-14f;
  static F32 read(const Stored* from) { return load_float16(from); }
  static void write(Stored* to, F32 value) { store_float16(to, value); }
  static F32 round(F32 value) {
    Stored narrow[kLanes];
    write(narrow, value);
    return read(narrow);
  }
};

template <class Use>
inline auto with_float_type(FloatType type, Use use) {
  if (type == FloatType::bfloat16) return use(BFloat16{});
  if (type == FloatType::float16) return use(Float16{});
  return use(Float32{});
}

// Calls body(in, out) for each vector of [0, count). Less than one goes through padded copies.
template <class In, class Out, class Body>
inline void map_vectors(const In* in, Out* out, size_t count, Body body) {
  if (count >= kLanes)
    return for_each_block<kLanes>(count, [=](size_t i) { body(in + i, out + i); });
  In padded_in[kLanes] = {};
  Out padded_out[kLanes];
  std::memcpy(padded_in, in, count * sizeof(In));
  body(padded_in, padded_out);
  std::memcpy(out, padded_out, count * sizeof(Out));
}

inline void widen(const void* x, float* out, FloatType type, Span span) {
  with_float_type(type, [=](auto given) {
    using Type = decltype(given);
    map_vectors(static_cast<const typename Type::Stored*>(x) + span.begin, out + span.begin,
                span.end - span.begin, [](auto from, float* to) { store(to, Type::read(from)); });
  });
}

}  // namespace opbench::OPBENCH_TARGET
