// The three types of float that the kernels read and write. All arithmetic is in float32.
#pragma once

#include "simd/simd.h"

namespace opbench::OPBENCH_TARGET {

constexpr int32_t kInfinityBits = 0x7f800000, kNanBits = 0x7fc00000;

inline I32 bits_of(F32 value) { return as<I32>(value); }
inline F32 from_bits(I32 bits) { return as<F32>(bits); }

// These order as the values' sizes do, with NaN on top.
inline I32 size_bits(F32 value) { return bits_of(value) & INT32_MAX; }

// CPUs disagree on the sign and payload of a NaN that they make, so outputs all get the same one.
inline F32 with_plain_nan(F32 value) {
  return from_bits(size_bits(value) > kInfinityBits ? splat<I32>(kNanBits) : bits_of(value));
}

// Twice a vector of consecutive values, as those at even and at odd positions. Joining two results
// then needs no shuffle.
struct Pairs {
  F32 even, odd;
  U16 signs;  // Only the top bit of each counts.
};

// The low 16 bits of each, as pairs.
inline U16 join_pairs(I32 even, I32 odd) {
  return as<U16>(U32((U32(even) & 0xffff) | U32(odd) << 16));
}

inline Pairs split_pairs(F32 first, F32 second) {
  const I32 even = even_lanes(bits_of(first), bits_of(second));
  const I32 odd = odd_lanes(bits_of(first), bits_of(second));
  return {from_bits(even), from_bits(odd), join_pairs(even >> 16, odd >> 16)};
}

// Rounds half to even, dropping this many bits, for values far from overflow (Veltkamp's split).
template <int Bits>
inline F32 drop_bits(F32 value) {
  const F32 large = value * float((1 << Bits) + 1);
  return large + (value - large);
}

// `round` gives the nearest value of the type. `round_moderate` needs one in its normal range.
struct Float32 {
  using Stored = float;
  static F32 read(const Stored* from) { return load<F32>(from); }
  static Pairs read_pairs(const Stored* from) {
    return split_pairs(read(from), read(from + kLanes));
  }
  static void write(Stored* to, F32 value) { store(to, value); }
  static void write(Stored* to, F32 a, F32 b) { write(to, a), write(to + kLanes, b); }
  static F32 round(F32 value) { return value; }
  static F32 round_moderate(F32 value) { return value; }
};

// A NaN stays one if its low 16 bits are clear, as they are in every NaN made from narrow floats.
struct BFloat16 {
  using Stored = uint16_t;
  static F32 read(const Stored* from) { return as<F32>(U32(load_halves(from) << 16)); }
  static Pairs read_pairs(const Stored* from) {
    const U32 both = load<U32>(from);
    return {as<F32>(U32(both << 16)), as<F32>(U32(both & 0xffff0000)), as<U16>(both)};
  }
  static void write(Stored* to, F32 value) {
    store_low_halves(reinterpret_cast<uint8_t*>(to), carried(value) >> 16);
  }
  static void write(Stored* to, F32 a, F32 b) { store_high_halves(to, carried(a), carried(b)); }
  static F32 round(F32 value) { return as<F32>(U32(carried(value) & 0xffff0000)); }
  static F32 round_moderate(F32 value) { return drop_bits<16>(value); }

 private:
  static U32 carried(F32 value) {
    const U32 bits = as<U32>(value);
    return bits + 0x7fff + (bits >> 16 & 1);
  }
};

struct Float16 {
  using Stored = uint16_t;
  static F32 read(const Stored* from) { return load_float16(from); }
  static Pairs read_pairs(const Stored* from) {
    const Pairs pairs = split_pairs(read(from), read(from + kLanes));
    return {pairs.even, pairs.odd, load<U16>(from)};
  }
  static void write(Stored* to, F32 value) { store_float16(to, value); }
  static void write(Stored* to, F32 a, F32 b) { write(to, a), write(to + kLanes, b); }
  static F32 round(F32 value) {
    Stored narrow[kLanes];
    write(narrow, value);
    return read(narrow);
  }
  static F32 round_moderate(F32 value) { return drop_bits<13>(value); }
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

template <class Type>
void make_nans_plain(typename Type::Stored* values, size_t count) {
  map_vectors(values, values, count,
              [](auto from, auto to) { Type::write(to, with_plain_nan(Type::read(from))); });
}

inline void widen(const void* x, float* out, FloatType type, Span span) {
  with_float_type(type, [=](auto given) {
    using Type = decltype(given);
    map_vectors(static_cast<const typename Type::Stored*>(x) + span.begin, out + span.begin,
                span.end - span.begin, [](auto from, float* to) { store(to, Type::read(from)); });
  });
}

}  // namespace opbench::OPBENCH_TARGET
