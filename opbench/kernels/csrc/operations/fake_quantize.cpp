// Fake quantization, and the mask that its gradient goes through.
#include "dispatch.h"
#include "quantize.h"
#include "thread_pool.h"

namespace opbench {
namespace {

void fake_quantize(const FakePlan& plan, const ChannelParams& params) {
  const KernelTable& table = table_for(params.multipliers, params.layout.channels);
  const size_t count = params.layout.outer * params.layout.channels * params.layout.inner;
  record_trace(table, plan.in_range ? "with a mask" : "without a mask");
  if (count == 0) return;
  parallel_for(count, kStreamingGrain, [&](Span span) { table.fake_quantize(plan, params, span); });
}

void apply_mask(const void* x, const uint8_t* mask, void* out, FloatType type, size_t count) {
  const KernelTable& table = exact_table(count);
  record_trace(table, "mask");
  parallel_for(count, kStreamingGrain,
               [&](Span span) { table.apply_mask(x, mask, out, type, span); });
}

}  // namespace
}  // namespace opbench

#ifdef OPBENCH_PYTHON

#include "python/bindings.h"

namespace opbench::python {
namespace {

// Returns the output and the mask, or None for it. bfloat16 comes back as uint16.
nb::tuple fake_quantized(const Floats& x, const ChannelParams& params, Levels levels,
                         bool wants_mask) {
  const Array out = x.array.empty_like(PyArray_TYPE(x.array.raw()));
  const Array mask = wants_mask ? x.array.empty_like(NPY_UINT8) : out;
  const FakePlan plan{x.array.data<void>(),
                      out.data<void>(),
                      x.type,
                      wants_mask ? mask.data<uint8_t>() : nullptr,
                      {static_cast<float>(levels.min), static_cast<float>(levels.max)}};
  {
    const ReleaseGilIfLarge released(out.size());
    fake_quantize(plan, params);
  }
  return nb::make_tuple(out.object(), wants_mask ? mask.object() : nb::none());
}

nb::tuple fake_quantize_any(nb::handle source, nb::handle scale, nb::handle zero_point, int32_t min,
                            int32_t max, nb::handle axis, bool wants_mask) {
  const Floats x = Floats::from(source);
  const Levels levels{min, max};
  if (axis.is_none()) {
    const float narrow = checked_scale(real_number(scale));
    const int32_t whole = checked_zero_point(real_number(zero_point), levels);
    return fake_quantized(x, {{1, 1, x.array.size()}, &narrow, &whole}, levels, wants_mask);
  }
  const ChannelLayout layout = x.array.layout_along(x.array.checked_axis(axis));
  const ChannelArguments channels(scale, zero_point, layout.channels, levels);
  return fake_quantized(x, {layout, channels.narrow_scales.data(), channels.zero_points.data()},
                        levels, wants_mask);
}

// The two must have the same order in memory.
nb::object masked(nb::handle source, nb::handle given_mask) {
  const Floats x = Floats::from(source);
  const Array mask = Array::dense_quantized(given_mask);
  if (mask.size() != x.array.size()) throw nb::value_error("the mask does not fit the gradient");
  const Array out = x.array.empty_like(PyArray_TYPE(x.array.raw()));
  {
    const ReleaseGilIfLarge released(out.size());
    apply_mask(x.array.data<void>(), mask.data<uint8_t>(), out.data<void>(), x.type, out.size());
  }
  return out.object();
}

void define_functions(nb::module_& module) {
  define(module, "fake_quantize", fake_quantize_any);
  define(module, "masked", masked);
}

const Bindings bindings(define_functions);

}  // namespace
}  // namespace opbench::python

#else

#include "standalone/family.h"

namespace opbench::standalone {
namespace {

// Gives the output, and then the gradient for a finite incoming one.
Call fake_call(Generator& make, FloatType type, ChannelLayout layout) {
  const Channels channels = make.channels(QType::qint8, layout.channels);
  const size_t count = count_of(layout);
  const Buffer x = make.floats(count, *channels.scales.as<float>() * 100., true, type);
  const Buffer incoming = Generator(false).floats(count, 1, false, type);
  const auto run = [=] {
    const Buffer out(x.bytes()), mask(count), gradient(x.bytes());
    fake_quantize({x.as(), out.as(), type, mask.as(), {-128, 127}},
                  {layout, channels.scales.as<float>(), channels.zero_points.as<int32_t>()});
    apply_mask(incoming.as(), mask.as(), gradient.as(), type, count);
    return joined({out, gradient});
  };
  return {
      "fake_quantize",
      {array(incoming, name_of(type), shape_of(layout)), array(x, name_of(type), shape_of(layout)),
       array(channels.scales, "float32"), array(channels.zero_points, "int32"), -128, 127, 1},
      run};
}

void checked_calls(Generator& make, size_t count, const Check& check) {
  for (ChannelLayout layout : {ChannelLayout{1, 1, count}, {2, 3, count}, {3, count, 1}}) {
    check(fake_call(make, static_cast<FloatType>(make.between(0, 2)), layout));
  }
}

void threaded_calls(Generator& make, const Check& check) {
  check(fake_call(make, FloatType::float32, {39'000, 3, 9}));
}

void timed_calls(Generator& make, const Time& time) {
  time("FakeQuantizeWithGradient", {}, fake_call(make, FloatType::float32, {1, 1, kTimedCount}));
}

const Family family(checked_calls, threaded_calls, timed_calls);

}  // namespace
}  // namespace opbench::standalone

#endif
