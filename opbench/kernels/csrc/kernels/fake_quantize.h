// x = (clamp(rne(x * (1 / scale)) + zero_point) - zero_point) * scale, all in float32. The gradient
// passes wherever the clamp changed nothing. NaN gives the lowest level, and no gradient.
#pragma once

#include "kernels/channel_runs.h"
#include "kernels/floats.h"

namespace opbench::OPBENCH_TARGET {

template <class Type, class Params, class Stored = typename Type::Stored>
inline void fake_quantize_vectors(const Stored* x, Stored* out, uint8_t* in_range, size_t count,
                                  Params params, Range levels) {
  const F32 lo = splat<F32>(levels.lo), hi = splat<F32>(levels.hi);
  for_each_block<kLanes>(count, [=](size_t i) {
    const F32 scale = params.multipliers_at(i), zero_point = to_float(params.zero_points_at(i));
    const F32 level = round_to_whole(Type::read(x + i) * params.reciprocals_at(i)) + zero_point;
    const F32 clamped = clamp_floats(level, lo, hi);
    Type::write(out + i, (clamped - zero_point) * scale);
    if (in_range) {
      store_low_bytes(in_range + i, bits_of(level) == bits_of(clamped) ? splat<I32>(1) : I32{});
    }
  });
}

template <class Type, class Stored = typename Type::Stored>
[[gnu::flatten]] const char* fake_quantize_as(Type, const FakePlan plan,
                                              const ChannelParams channels, Span span) {
  const auto run = [=](size_t at, size_t count, auto params) {
    const Stored* x = static_cast<const Stored*>(plan.x) + at;
    Stored* out = static_cast<Stored*>(plan.out) + at;
    uint8_t* in_range = plan.in_range ? plan.in_range + at : nullptr;
    if (__builtin_expect(count >= kLanes, 1))
      return fake_quantize_vectors<Type>(x, out, in_range, count, params, plan.levels);
    Stored padded_x[kLanes] = {}, padded_out[kLanes];
    uint8_t padded_mask[kLanes];
    std::memcpy(padded_x, x, count * sizeof(Stored));
    fake_quantize_vectors<Type>(padded_x, padded_out, padded_mask, kLanes, params, plan.levels);
    std::memcpy(out, padded_out, count * sizeof(Stored));
    if (in_range) std::memcpy(in_range, padded_mask, count);
  };
  return for_each_channel_run<kLanes>(channels, span,
                                      [=](size_t at, size_t count, auto params, auto band) {
                                        for (size_t i = 0; i < decltype(band)::kRuns; ++i)
                                          run(at + i * count, count, params);
                                      });
}

inline const char* fake_quantize(const FakePlan& plan, const ChannelParams& channels, Span span) {
  return with_float_type(plan.type,
                         [&](auto type) { return fake_quantize_as(type, plan, channels, span); });
}

// A vector path needs a span of at least one vector.
inline void apply_mask(const void* x, const uint8_t* mask, void* out, FloatType type, Span span) {
  with_float_type(type, [=](auto given) {
    using Type = decltype(given);
    const auto* from = static_cast<const typename Type::Stored*>(x) + span.begin;
    auto* to = static_cast<typename Type::Stored*>(out) + span.begin;
    for_each_block<kLanes>(span.end - span.begin, [=](size_t i) {
      Type::write(to + i, Type::read(from + i) * to_float(load_bytes(mask + span.begin + i)));
    });
  });
}

}  // namespace opbench::OPBENCH_TARGET
