// Quantizing and dequantizing. Other families use the driver, so it is in ../quantize.cpp.
#include "quantize.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef OPBENCH_PYTHON

#include "python/addresses.h"
#include "python/bindings.h"

namespace opbench::python {
namespace {

Array quantized(const Array& x, QType type, const ChannelParams& params) {
  const Array out = x.empty_like(numpy_type_of(type));
  {
    const ReleaseGilIfLarge released(x.size());
    quantize(x.data<float>(), out.data<void>(), type, params);
  }
  return out;
}

nb::object quantize_per_channel(nb::handle source, nb::handle scales, nb::handle zero_points,
                                nb::handle given_axis, int type_code) {
  const auto type = static_cast<QType>(type_code);
  const Array x = Array::dense_float32(source);
  const int axis = x.checked_axis(given_axis);
  const ChannelLayout layout = x.layout_along(axis);
  ChannelArguments channels(scales, zero_points, layout.channels, levels_of(type));
  for (float& scale : channels.narrow_scales) scale = 1.f / scale;

  const Array kept_scales = Array::empty_vector(layout.channels, NPY_FLOAT64);
  channels.scales.map_numbers(kept_scales.data<double>(), [](double scale) { return scale; });
  const Array kept_zero_points = Array::empty_vector(layout.channels, NPY_INT64);
  std::copy_n(channels.zero_points.data(), layout.channels, kept_zero_points.data<int64_t>());
  const ChannelParams params{layout, channels.narrow_scales.data(), channels.zero_points.data()};
  return make_quantized({quantized(x, type, params).object(), kept_scales.object(),
                         kept_zero_points.object(), nb::int_(axis)});
}

nb::object quantize_per_tensor(nb::handle source, nb::handle scale, nb::handle zero_point,
                               int type_code) {
  const auto type = static_cast<QType>(type_code);
  const Array x = Array::dense_float32(source);
  const Affine affine = checked_affine(scale, zero_point, type);
  const float multiplier = 1.f / checked_scale(affine.scale);
  const ChannelParams params{{1, 1, x.size()}, &multiplier, &affine.zero_point};
  return make_quantized(quantized(x, type, params), affine);
}

void quantize_at(Address x, Address out, size_t count, bool is_signed, AffinePair given) {
  const Affine affine = checked(given, type_of(is_signed));
  const float multiplier = 1.f / checked_scale(affine.scale);
  const ReleaseGilIfLarge released(count);
  quantize(reinterpret_cast<const float*>(x), bytes_at(out), type_of(is_signed),
           {{1, 1, count}, &multiplier, &affine.zero_point});
}

nb::object dequantized(const Array& q, const ChannelParams& params) {
  const QType type = q.qtype();
  const Array out = q.empty_like(NPY_FLOAT32);
  {
    const ReleaseGilIfLarge released(q.size());
    dequantize(q.data<void>(), out.data<float>(), type, params);
  }
  return out.object();
}

nb::object dequantize_any(nb::handle source) {
  const auto [values, scale, zero_point, axis] = parts_of(source);
  const Array q = Array::dense_quantized(values);
  if (axis.is_none()) {
    const Affine affine = checked_affine(scale, zero_point, q.qtype());
    const float narrow = checked_scale(affine.scale);
    return dequantized(q, {{1, 1, q.size()}, &narrow, &affine.zero_point});
  }
  const ChannelLayout layout = q.layout_along(q.checked_axis(axis));
  const ChannelArguments channels(scale, zero_point, layout.channels, levels_of(q.qtype()));
  return dequantized(q, {layout, channels.narrow_scales.data(), channels.zero_points.data()});
}

void define_functions(nb::module_& module) {
  define(module, "quantize_per_tensor", quantize_per_tensor);
  define(module, "dequantize", dequantize_any);
  define(module, "quantize_per_channel", quantize_per_channel);
  module.def("quantize_at", quantize_at);
}

const Bindings bindings(define_functions);

}  // namespace
}  // namespace opbench::python

#else

#include "standalone/family.h"

namespace opbench::standalone {
namespace {

size_t bytes_of(QType type) { return type == QType::qint32 ? 4 : 1; }

Call quantize_call(Generator& make, QType type, ChannelLayout layout) {
  const Channels channels = make.channels(type, layout.channels);
  const double spread = type == QType::qint32 && make.between(0, 1) ? 2e9 : 60;
  const Buffer x = make.floats(count_of(layout), *channels.scales.as<float>() * spread, true);
  const auto run = [=] {
    const float* scales = channels.scales.as<float>();
    std::vector<float> multipliers(layout.channels);
    for (size_t i = 0; i < layout.channels; ++i) multipliers[i] = 1.f / scales[i];
    const Buffer out(count_of(layout) * bytes_of(type));
    quantize(x.as<float>(), out.as(), type,
             {layout, multipliers.data(), channels.zero_points.as<int32_t>()});
    return out;
  };
  return {"quantize_per_channel",
          {array(x, "float32", shape_of(layout)), array(channels.scales, "float32"),
           array(channels.zero_points, "int32"), 1, label(name_of(type))},
          run};
}

Call dequantize_call(Generator& make, QType type, ChannelLayout layout) {
  const Channels channels = make.channels(type, layout.channels);
  const Buffer q = make.bytes(count_of(layout) * bytes_of(type));
  const auto run = [=] {
    const Buffer out(count_of(layout) * sizeof(float));
    dequantize(q.as(), out.as<float>(), type,
               {layout, channels.scales.as<float>(), channels.zero_points.as<int32_t>()});
    return out;
  };
  const Argument given = instance(
      "Quantized", {array(q, storage_of(type), shape_of(layout)), array(channels.scales, "float32"),
                    array(channels.zero_points, "int32"), 1});
  return {"dequantize", {given}, run};
}

void checked_calls(Generator& make, size_t count, const Check& check) {
  for (QType type : {QType::quint8, QType::qint8, QType::qint32}) {
    for (ChannelLayout layout : {ChannelLayout{1, 1, count}, {2, 3, count}, {3, count, 1}}) {
      check(quantize_call(make, type, layout));
      check(dequantize_call(make, type, layout));
    }
  }
}

void threaded_calls(Generator& make, const Check& check) {
  check(quantize_call(make, QType::qint8, {39'000, 3, 9}));
  check(dequantize_call(make, QType::qint8, {3, 5, 70'001}));
}

void timed_calls(Generator& make, const Time& time) {
  time("QuantizePerTensor", {}, quantize_call(make, QType::quint8, {1, 1, kTimedCount}));
  time("Dequantize", {}, dequantize_call(make, QType::quint8, {1, 1, kTimedCount}));
  for (const auto& [name, layout] : kTimedLayouts) {
    time("QuantizePerChannel", {{"axis", "1"}, {"layout", name}},
         quantize_call(make, QType::quint8, layout));
  }
}

const Family family(checked_calls, threaded_calls, timed_calls);

}  // namespace
}  // namespace opbench::standalone

#endif
