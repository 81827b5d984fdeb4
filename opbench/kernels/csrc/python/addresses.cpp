// The kernels on bare addresses, for torch's quantized tensors: wrapping one in a NumPy array costs
// as much as most of these calls. Nothing here can check an address; kernels/_tensors.py does.
#include <nanobind/stl/pair.h>

#include <utility>

#include "binary.h"
#include "expand.h"
#include "pool.h"
#include "python/bindings.h"
#include "quantize.h"
#include "unary.h"

namespace opbench::python {
namespace {

using Address = uintptr_t;
using Qparams = std::pair<double, int32_t>;

uint8_t* bytes_at(Address address) { return reinterpret_cast<uint8_t*>(address); }

QType type_of(bool is_signed) { return is_signed ? QType::qint8 : QType::quint8; }

Affine checked(Qparams given, QType type) {
  checked_scale(given.first);
  return {given.first, checked_zero_point(given.second, type)};
}

double argument(double constant, QType) { return constant; }
Affine argument(Qparams product, QType type) { return checked(product, type); }

// With a count of 0, it only tells the scale and zero point that the output must be made with.
template <auto Operator, class... Extra>
Qparams map(Address in, Address out, size_t count, bool is_signed, Qparams given, Extra... extra) {
  const QType type = type_of(is_signed);
  const ReleaseGilIfLarge released(count);
  const Affine result = Operator({bytes_at(in), bytes_at(out), count, type}, checked(given, type),
                                 argument(extra, type)...);
  return {result.scale, result.zero_point};
}

// `a` and the output are [outer][repeats][inner] in memory, and `b` is [outer][inner].
template <auto Operator>
void combine(Address a, Qparams of_a, Address b, Qparams of_b, Address out, Qparams of_out,
             bool is_signed, size_t outer, size_t repeats, size_t inner) {
  const QType type = type_of(is_signed);
  const size_t count = outer * repeats * inner;
  const Operand left{bytes_at(a), checked(of_a, type)};
  Operand right{bytes_at(b), checked(of_b, type)};
  const Affine result = checked(of_out, type);
  const ReleaseGilIfLarge released(count);
  if (repeats > 1 && count > 0) {
    const auto stride = static_cast<std::ptrdiff_t>(inner);
    expand(right.values, simplified({{outer, stride}, {repeats, 0}, {inner, 1}}), bytes_at(out));
    right.values = bytes_at(out);
  }
  Operator(left, right, bytes_at(out), result, count, type);
}

void pool(Address in, Address out, bool is_signed, size_t images, size_t height, size_t width,
          size_t channels, size_t out_height, size_t out_width, bool may_use_even_windows) {
  const ReleaseGilIfLarge released(images * height * width * channels);
  adaptive_avg_pool2d(bytes_at(in), bytes_at(out), type_of(is_signed),
                      {images, height, width, channels, out_height, out_width},
                      may_use_even_windows);
}

}  // namespace

void bind_addresses(nb::module_& module) {
  module.def("add_scalar_at", map<add_scalar, double>);
  module.def("mul_scalar_at", map<mul_scalar, double>);
  module.def("relu6_at", map<relu6>);
  module.def("sigmoid_at", map<sigmoid>);
  module.def("hardswish_at", map<hardswish, Qparams>);
  module.def("add_at", combine<add>);
  module.def("mul_at", combine<mul>);
  module.def("adaptive_avg_pool2d_at", pool);
}

}  // namespace opbench::python
