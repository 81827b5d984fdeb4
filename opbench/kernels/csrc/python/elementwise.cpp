#include <algorithm>
#include <memory>
#include <stdexcept>

#include "binary.h"
#include "expand.h"
#include "python/bindings.h"
#include "unary.h"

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

template <decltype(add) Operator>
nb::object combine(nb::handle left, nb::handle right, nb::handle scale, nb::handle zero_point) {
  const ByteTensor a = ByteTensor::from(left), b = ByteTensor::from(right);
  if (a.type != b.type) throw nb::type_error("both operands must have the same dtype");
  const Affine result = checked_affine(scale, zero_point, a.type);
  const Array out = broadcast_output(a.values, b.values, numpy_type_of(a.type));
  const std::vector<StridedAxis> walks[] = {walk_of(a.values, out), walk_of(b.values, out)};
  Operand operands[] = {{a.values.data<uint8_t>(), a.affine}, {b.values.data<uint8_t>(), b.affine}};
  uint8_t* to = out.data<uint8_t>();
  const size_t count = out.size();
  {
    const ReleaseGilIfLarge released(count);
    // An operand that needs expanding borrows the output; a second one needs room of its own.
    const bool needs_both = !walks[0].empty() && !walks[1].empty();
    const std::unique_ptr<uint8_t[]> spare(needs_both ? new uint8_t[count] : nullptr);
    for (int i : {0, 1}) {
      if (walks[i].empty()) continue;
      uint8_t* room = i == 0 && needs_both ? spare.get() : to;
      expand(operands[i].values, walks[i], room);
      operands[i].values = room;
    }
    Operator(operands[0], operands[1], to, result, count, a.type);
  }
  return make_quantized(out, result);
}

}  // namespace

void bind_elementwise(nb::module_& module) {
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
  define(module, "add", combine<add>);
  define(module, "mul", combine<mul>);
}

}  // namespace opbench::python
