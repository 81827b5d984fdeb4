// Add and mul, with broadcasting. Hardswish uses the driver too, so it is in ../binary.cpp.
#include "binary.h"

#include <algorithm>
#include <memory>
#include <stdexcept>

#include "expand.h"

#ifdef OPBENCH_PYTHON

#include "python/addresses.h"
#include "python/bindings.h"

namespace opbench::python {
namespace {

// Counted from the last axis, and 1 beyond the first.
npy_intp length_from_end(const Array& array, int axis) {
  const int rank = PyArray_NDIM(array.raw());
  return axis < rank ? PyArray_DIM(array.raw(), rank - 1 - axis) : 1;
}

// In the layout of the first operand that has the whole shape, or else in C order.
Array broadcast_output(const Array& a, const Array& b, int numpy_type) {
  const int rank = std::max(PyArray_NDIM(a.raw()), PyArray_NDIM(b.raw()));
  npy_intp shape[NPY_MAXDIMS];
  for (int axis = 0; axis < rank; ++axis) {
    const npy_intp left = length_from_end(a, axis), right = length_from_end(b, axis);
    if (left != right && left != 1 && right != 1) {
      const nb::str message("shapes {} and {} cannot be broadcast together");
      throw nb::value_error(
          message.format(a.object().attr("shape"), b.object().attr("shape")).c_str());
    }
    shape[rank - 1 - axis] = left == 1 ? right : left;
  }
  for (const Array* operand : {&a, &b}) {
    if (PyArray_NDIM(operand->raw()) == rank &&
        std::equal(shape, shape + rank, PyArray_DIMS(operand->raw()))) {
      return operand->empty_like(numpy_type);
    }
  }
  return Array(PyArray_SimpleNew(rank, shape, numpy_type));
}

// How to walk `operand` in the output's memory order. Empty if it is laid out that way already.
std::vector<StridedAxis> walk_of(const Array& operand, const Array& out) {
  const int rank = PyArray_NDIM(out.raw()), missing = rank - PyArray_NDIM(operand.raw());
  const auto stride_of = [&](int axis) -> npy_intp {
    const bool is_repeated = length_from_end(operand, rank - 1 - axis) == 1;
    return is_repeated ? 0 : PyArray_STRIDE(operand.raw(), axis - missing);
  };
  int order[NPY_MAXDIMS];
  out.axes_slowest_first(order);
  if (out.size() == 0 || std::all_of(order, order + rank, [&](int axis) {
        return PyArray_DIM(out.raw(), axis) == 1 ||
               stride_of(axis) == PyArray_STRIDE(out.raw(), axis);
      })) {
    return {};
  }
  std::vector<StridedAxis> axes;
  for (int i = 0; i < rank; ++i) {
    axes.push_back({static_cast<size_t>(PyArray_DIM(out.raw(), order[i])), stride_of(order[i])});
  }
  return simplified(axes);
}

// Makes an operand usable with this walk: as long rows if it can be, or else expanded into `room`.
void lay_out(Operand& operand, const std::vector<StridedAxis>& walk, uint8_t* room,
             bool may_repeat) {
  const bool is_rows = walk.back().stride == 0 && walk.back().length >= kFewestRepeats &&
                       (walk.size() == 1 || (walk.size() == 2 && walk[0].stride == 1));
  if (may_repeat && is_rows) {
    operand.repeats = walk.back().length;
    return;
  }
  expand(operand.values, walk, room);
  operand.values = room;
}

template <decltype(add) Operator>
nb::object combine(nb::handle left, nb::handle right, nb::handle scale, nb::handle zero_point) {
  const ByteTensor a = ByteTensor::from(left), b = ByteTensor::from(right);
  if (a.type != b.type) throw nb::type_error("both operands must have the same dtype");
  const Affine result = checked_affine(scale, zero_point, a.type);
  const Array out = broadcast_output(a.values, b.values, numpy_type_of(a.type));
  std::vector<StridedAxis> walks[] = {walk_of(a.values, out), walk_of(b.values, out)};
  Operand operands[] = {{a.values.data<uint8_t>(), a.affine}, {b.values.data<uint8_t>(), b.affine}};
  uint8_t* to = out.data<uint8_t>();
  const size_t count = out.size();
  {
    const ReleaseGilIfLarge released(count);
    // Both operators give the same bits either way round.
    if (walks[1].empty()) std::swap(operands[0], operands[1]), std::swap(walks[0], walks[1]);
    // The second operand may borrow the output; the first needs room of its own.
    const std::unique_ptr<uint8_t[]> spare(walks[0].empty() ? nullptr : new uint8_t[count]);
    if (spare) lay_out(operands[0], walks[0], spare.get(), false);
    if (!walks[1].empty()) lay_out(operands[1], walks[1], to, true);
    Operator(operands[0], operands[1], to, result, count, a.type);
  }
  return make_quantized(out, result);
}

// `a` and the output are [outer][repeats][inner] in memory, and `b` is [outer][inner].
template <auto Operator>
void combine_at(Address a, AffinePair of_a, Address b, AffinePair of_b, Address out,
                AffinePair of_out, bool is_signed, size_t outer, size_t repeats, size_t inner) {
  const QType type = type_of(is_signed);
  const size_t count = outer * repeats * inner;
  const Operand left{bytes_at(a), checked(of_a, type)};
  Operand right{bytes_at(b), checked(of_b, type)};
  const Affine result = checked(of_out, type);
  const ReleaseGilIfLarge released(count);
  if (repeats > 1 && count > 0) {
    const auto stride = static_cast<std::ptrdiff_t>(inner);
    lay_out(right, simplified({{outer, stride}, {repeats, 0}, {inner, 1}}), bytes_at(out), true);
  }
  Operator(left, right, bytes_at(out), result, count, type);
}

void define_functions(nb::module_& module) {
  define(module, "add", combine<add>);
  define(module, "mul", combine<mul>);
  module.def("add_at", combine_at<add>);
  module.def("mul_at", combine_at<mul>);
}

const Bindings bindings(define_functions);

}  // namespace
}  // namespace opbench::python

#else

#include "standalone/family.h"

namespace opbench::standalone {
namespace {

Call binary_call(Generator& make, const char* name, decltype(add)* driver, QType type, size_t count,
                 size_t repeats = 1) {
  const Buffer a = make.bytes(count), b = make.bytes(count / repeats), expanded(count);
  for (size_t i = 0; i < count; ++i) expanded.as()[i] = b.as()[i / repeats];
  const Affine of_a = make.affine(type, true), of_b = make.affine(type, true);
  const Affine result = make.affine(type, true);
  const auto run = [=] {
    const Buffer out(count);
    driver({a.as(), of_a}, {b.as(), of_b, repeats}, out.as(), result, count, type);
    return out;
  };
  return {
      name,
      {quantized(a, type, of_a), quantized(expanded, type, of_b), result.scale, result.zero_point},
      run};
}

// Repeats `count` values along a new axis, either the slower or the faster one.
Call broadcast_call(Generator& make, size_t count, size_t repeats, bool repeats_fastest) {
  const Buffer in = make.bytes(count);
  const auto run = [=] {
    const Buffer out(count * repeats);
    const StridedAxis own{count, 1}, repeated{repeats, 0};
    expand(in.as(), repeats_fastest ? simplified({own, repeated}) : simplified({repeated, own}),
           out.as());
    return out;
  };
  return {"broadcast", {array(in, "uint8"), repeats, repeats_fastest}, run};
}

void checked_calls(Generator& make, size_t count, const Check& check) {
  for (QType type : {QType::quint8, QType::qint8}) {
    check(binary_call(make, "add", add, type, count));
    check(binary_call(make, "mul", mul, type, count));
    const size_t repeats = kFewestRepeats + count - 1;
    check(binary_call(make, count % 2 ? "add" : "mul", count % 2 ? add : mul, type, 2 * repeats,
                      repeats));
  }
  for (bool fastest : {false, true}) {
    check(broadcast_call(make, count, make.between(1, 9), fastest));
  }
}

void threaded_calls(Generator& make, const Check& check) {
  check(binary_call(make, "add", add, QType::quint8, 2'100'001));
}

void timed_calls(Generator& make, const Time& time) {
  time("QAdd", {}, binary_call(make, "add", add, QType::quint8, kTimedCount));
  time("QMul", {}, binary_call(make, "mul", mul, QType::quint8, kTimedCount));
}

const Family family(checked_calls, threaded_calls, timed_calls);

}  // namespace
}  // namespace opbench::standalone

#endif
