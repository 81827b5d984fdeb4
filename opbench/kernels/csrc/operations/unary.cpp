// One-input operators on 8-bit data. Each returns its output's scale and zero point, and throws
// std::invalid_argument for a constant or a resulting scale that cannot be used.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <stdexcept>

#include "binary.h"
#include "dispatch.h"
#include "quantize.h"
#include "thread_pool.h"

namespace opbench {
namespace {

struct ByteMap {
  const uint8_t* in;
  uint8_t* out;  // apart from `in`
  size_t count;
  QType type;
};

// Indexed by a value's bit pattern.
using Table = std::array<uint8_t, 256>;

template <class Body>
void run(const ByteMap& map, const char* algorithm, Body body) {
  const KernelTable& kernels = active_table();
  record_trace(kernels, algorithm);
  if (map.count == 0) return;
  parallel_for(map.count, kByteGrain, [&](Span span) {
    body(kernels, map.in + span.begin, map.out + span.begin, span.end - span.begin);
  });
}

void copy(const ByteMap& map) {
  run(map, "copy", [](auto&, auto in, auto out, size_t count) { std::memcpy(out, in, count); });
}

void look_up(const ByteMap& map, const Table& table) {
  run(map, "table", [&](auto& kernels, auto in, auto out, size_t count) {
    kernels.look_up(in, out, count, table.data());
  });
}

Affine checked(Affine result) {
  checked_scale(result.scale);
  return result;
}

void check_finite(double constant) {
  if (!std::isfinite(constant)) throw std::invalid_argument("the scalar must be finite");
}

void quantize_floats(const float* x, size_t count, float multiplier, int32_t zero_point, QType type,
                     uint8_t* out) {
  quantize(x, out, type, {{1, 1, count}, &multiplier, &zero_point});
}

long sigmoid_level(double x) { return std::lrint(256 / (1 + std::exp(-x))); }

// Levels from 0 to 256 for the inputs k * scale and -k * scale. An exp for each would cost more
// than a small call, so they come from powers of one, except where a tie is too close to call.
Table sigmoid_table(Affine given, QType type) {
  const Levels levels = levels_of(type);
  const int above = levels.max - given.zero_point, below = given.zero_point - levels.min;
  Table table;
  const auto set = [&](int k, long level) {
    table[static_cast<uint8_t>(given.zero_point + k)] =
        static_cast<uint8_t>(std::min(level, 255L) + levels.min);
  };
  const double ratio = std::exp(-given.scale);
  double power = 1;
  for (int k = 0; k <= std::max(above, below); ++k) {
    const double exact = 256 / (1 + power);
    const long level = std::lrint(exact);
    const bool is_close = std::fabs(exact - static_cast<double>(level)) > 0.5 - 1e-9;
    if (k <= above) set(k, is_close ? sigmoid_level(k * given.scale) : level);
    if (k <= below) set(-k, is_close ? sigmoid_level(-k * given.scale) : 256 - level);
    if (level < 256 || is_close) power *= ratio;  // once saturated, stay clear of slow denormals
  }
  return table;
}

Affine add_scalar(const ByteMap& map, Affine given, double constant) {
  check_finite(constant);
  const Levels levels = levels_of(map.type);
  const double steps = std::rint(constant / given.scale), shifted = given.zero_point - steps;
  if (shifted >= levels.min && shifted <= levels.max) {
    copy(map);
    return {given.scale, static_cast<int32_t>(shifted)};
  }
  const bool is_low = shifted < levels.min;
  const double span = is_low ? levels.max - shifted : shifted - levels.min;
  const Affine result = checked({span / 255 * given.scale, is_low ? levels.min : levels.max});
  const float multiplier = checked_scale(given.scale) * (1.f / checked_scale(result.scale));

  float inputs[256];
  const int sign = map.type == QType::qint8 ? 128 : 0;
  for (int bits = 0; bits < 256; ++bits) {
    inputs[bits] = static_cast<float>((bits ^ sign) - sign - given.zero_point + steps);
  }
  Table table;
  quantize_floats(inputs, 256, multiplier, result.zero_point, map.type, table.data());
  look_up(map, table);
  return result;
}

Affine mul_scalar(const ByteMap& map, Affine given, double constant) {
  check_finite(constant);
  if (constant == 0) {
    run(map, "zeros", [](auto&, auto, auto out, size_t count) { std::memset(out, 0, count); });
    return {1, 0};
  }
  const Affine scaled = checked({std::fabs(constant) * given.scale, given.zero_point});
  if (constant > 0) {
    copy(map);
    return scaled;
  }
  // max + min - value is the complement, for both types.
  run(map, "invert", [](auto& kernels, auto... arguments) { kernels.invert(arguments...); });
  const Levels levels = levels_of(map.type);
  return {scaled.scale, levels.max + levels.min - given.zero_point};
}

Affine relu6(const ByteMap& map, Affine given) {
  const float steps = std::min(6 * (1.f / checked_scale(given.scale)), 256.f);
  const auto six = static_cast<int32_t>(std::lrint(steps)) + given.zero_point;
  run(map, "clamp", [&](auto& kernels, auto... arguments) {
    kernels.clamp(arguments..., map.type, given.zero_point, std::min(six, levels_of(map.type).max));
  });
  return given;
}

Affine sigmoid(const ByteMap& map, Affine given) {
  look_up(map, sigmoid_table(given, map.type));
  return {1.0 / 256, levels_of(map.type).min};
}

// mul_scalar(mul(q, relu6(add_scalar(q, 3)), product), 1 / 6), in one pass.
// The table is the chain itself, run on every possible byte.
Affine hardswish(const ByteMap& map, Affine given, Affine product) {
  Table all, shifted, gate, gated, table;
  std::iota(all.begin(), all.end(), 0);
  const auto between = [&](const Table& from, Table& to) {
    return ByteMap{from.data(), to.data(), 256, map.type};
  };
  const Affine gating = relu6(between(shifted, gate), add_scalar(between(all, shifted), given, 3));
  mul({all.data(), given}, {gate.data(), gating}, gated.data(), product, 256, map.type);
  const Affine result = mul_scalar(between(gated, table), product, 1.0 / 6);
  look_up(map, table);
  return result;
}

}  // namespace
}  // namespace opbench

#ifdef OPBENCH_PYTHON

#include "python/addresses.h"
#include "python/bindings.h"

namespace opbench::python {
namespace {

template <class Operator, class... Extra>
nb::object apply(Operator function, const ByteTensor& q, Extra... extra) {
  const Array out = q.values.empty_like(numpy_type_of(q.type));
  const ByteMap map{q.values.data<uint8_t>(), out.data<uint8_t>(), out.size(), q.type};
  Affine result;
  {
    const ReleaseGilIfLarge released(map.count);
    result = function(map, q.affine, extra...);
  }
  return make_quantized(out, result);
}

double argument(double constant, QType) { return constant; }
Affine argument(AffinePair product, QType type) { return checked(product, type); }

// With a count of 0, it only tells the scale and zero point that the output must be made with.
template <auto Operator, class... Extra>
AffinePair apply_at(Address in, Address out, size_t count, bool is_signed, AffinePair given,
                    Extra... extra) {
  const QType type = type_of(is_signed);
  const ReleaseGilIfLarge released(count);
  const Affine result = Operator({bytes_at(in), bytes_at(out), count, type}, checked(given, type),
                                 argument(extra, type)...);
  return {result.scale, result.zero_point};
}

void define_functions(nb::module_& module) {
  using H = nb::handle;
  define(
      module, "add_scalar", +[](H q, H constant) {
        return apply(add_scalar, ByteTensor::from(q), real_number(constant));
      });
  define(
      module, "mul_scalar", +[](H q, H constant) {
        return apply(mul_scalar, ByteTensor::from(q), real_number(constant));
      });
  define(
      module, "relu6", +[](H q) { return apply(relu6, ByteTensor::from(q)); });
  define(
      module, "sigmoid", +[](H q) { return apply(sigmoid, ByteTensor::from(q)); });
  define(
      module, "hardswish", +[](H q, H product_scale, H product_zero) {
        const ByteTensor given = ByteTensor::from(q);
        return apply(hardswish, given, checked_affine(product_scale, product_zero, given.type));
      });
  module.def("add_scalar_at", apply_at<add_scalar, double>);
  module.def("mul_scalar_at", apply_at<mul_scalar, double>);
  module.def("relu6_at", apply_at<relu6>);
  module.def("sigmoid_at", apply_at<sigmoid>);
  module.def("hardswish_at", apply_at<hardswish, AffinePair>);
}

const Bindings bindings(define_functions);

}  // namespace
}  // namespace opbench::python

#else

#include "standalone/family.h"

namespace opbench::standalone {
namespace {

void append(std::vector<Argument>& arguments, double constant) { arguments.push_back(constant); }

void append(std::vector<Argument>& arguments, Affine product) {
  arguments.insert(arguments.end(), {product.scale, product.zero_point});
}

template <class Driver, class... Extra>
Call unary_call(Generator& make, const char* name, Driver* driver, QType type, size_t count,
                Extra... extra) {
  const Affine given = make.affine(type, false);
  const Buffer in = make.bytes(count);
  const auto run = [=] {
    const Buffer out(count);
    driver({in.as(), out.as(), count, type}, given, extra...);
    return out;
  };
  Call call{name, {quantized(in, type, given)}, run};
  (append(call.arguments, extra), ...);
  return call;
}

void checked_calls(Generator& make, size_t count, const Check& check) {
  const auto constant = [&] { return 0.75 * (static_cast<double>(make.between(0, 20)) - 10); };
  for (QType type : {QType::quint8, QType::qint8}) {
    check(unary_call(make, "add_scalar", add_scalar, type, count, constant()));
    check(unary_call(make, "mul_scalar", mul_scalar, type, count, constant()));
    check(unary_call(make, "relu6", relu6, type, count));
    check(unary_call(make, "sigmoid", sigmoid, type, count));
    check(unary_call(make, "hardswish", hardswish, type, count, make.affine(type, false)));
  }
}

void threaded_calls(Generator& make, const Check& check) {
  check(unary_call(make, "sigmoid", sigmoid, QType::quint8, 4'200'001));
}

void timed_calls(Generator& make, const Time& time) {
  constexpr QType kType = QType::quint8;
  const Affine product = make.affine(kType, false);
  time("QAddScalar", {{"c", "3.0"}},
       unary_call(make, "add_scalar", add_scalar, kType, kTimedCount, 3.0));
  time("QRelu6", {}, unary_call(make, "relu6", relu6, kType, kTimedCount));
  time("QSigmoid", {}, unary_call(make, "sigmoid", sigmoid, kType, kTimedCount));
  time("QHardswish", {}, unary_call(make, "hardswish", hardswish, kType, kTimedCount, product));
}

const Family family(checked_calls, threaded_calls, timed_calls);

}  // namespace
}  // namespace opbench::standalone

#endif
