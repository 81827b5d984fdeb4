#include "python/quantized.h"

#include <stdexcept>
#include <string>

#include "python/tensors.h"

namespace opbench::python {
namespace {

// Leaked on purpose: a static object would be released after the interpreter has gone.
struct Known {
  nb::handle type, as_quantized, values, scale, zero_point, axis;
};

const Known& known() {
  static Known found;
  if (!found.type) {
    const nb::object module = nb::module_::import_("opbench.kernels._quantized");
    const auto name = [](const char* text) { return PyUnicode_InternFromString(text); };
    found = {nb::getattr(module, "Quantized").release(),
             nb::getattr(module, "as_quantized").release(),
             name("values"),
             name("scale"),
             name("zero_point"),
             name("axis")};
  }
  return found;
}

}  // namespace

double real_number(nb::handle source) {
  const double value = PyFloat_AsDouble(source.ptr());
  if (value == -1 && PyErr_Occurred()) throw nb::python_error();
  return value;
}

Affine checked_affine(nb::handle scale, nb::handle zero_point, QType type) {
  const double wide = real_number(scale);
  checked_scale(wide);
  return {wide, checked_zero_point(real_number(zero_point), type)};
}

ChannelArguments::ChannelArguments(nb::handle given_scales, nb::handle given_zero_points,
                                   size_t channels, Levels levels)
    : scales(Array::numbers(given_scales, "scales")) {
  const Array points = Array::numbers(given_zero_points, "zero points");
  if (scales.size() != channels || points.size() != channels) {
    throw std::invalid_argument("the axis has " + std::to_string(channels) +
                                " channels, but there are " + std::to_string(scales.size()) +
                                " scales and " + std::to_string(points.size()) + " zero points");
  }
  narrow_scales.resize(channels);
  zero_points.resize(channels);
  scales.map_numbers(narrow_scales.data(), [](double scale) { return checked_scale(scale); });
  points.map_numbers(zero_points.data(),
                     [=](auto point) { return checked_zero_point(point, levels); });
}

QuantizedParts parts_of(nb::handle source) {
  const Known& names = known();
  const bool is_ours = source.type().is(names.type);
  if (const auto parts = is_ours ? std::nullopt : tensor_parts_of(source)) return *parts;
  const nb::object q = is_ours ? nb::borrow(source) : names.as_quantized(source);
  return {nb::getattr(q, names.values), nb::getattr(q, names.scale),
          nb::getattr(q, names.zero_point), nb::getattr(q, names.axis)};
}

nb::object make_quantized(const QuantizedParts& parts) {
  const Known& names = known();
  const nb::object q =
      nb::steal(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(names.type.ptr()), 0));
  if (!q) throw nb::python_error();
  nb::setattr(q, names.values, parts.values);
  nb::setattr(q, names.scale, parts.scale);
  nb::setattr(q, names.zero_point, parts.zero_point);
  nb::setattr(q, names.axis, parts.axis);
  return q;
}

nb::object make_quantized(const Array& values, Affine affine) {
  return make_quantized(
      {values.object(), nb::float_(affine.scale), nb::int_(affine.zero_point), nb::none()});
}

ByteTensor ByteTensor::from(nb::handle source) {
  const QuantizedParts parts = parts_of(source);
  if (!parts.axis.is_none())
    throw nb::value_error("expected values quantized per tensor, not per channel");
  const Array values = Array::dense_quantized(parts.values);
  const QType type = values.qtype();
  if (type == QType::qint32) throw nb::type_error("expected quint8 or qint8 values, not qint32");
  return {values, type, checked_affine(parts.scale, parts.zero_point, type)};
}

}  // namespace opbench::python
