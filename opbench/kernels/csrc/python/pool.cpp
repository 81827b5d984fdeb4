#include "pool.h"

#include <algorithm>
#include <utility>

#include "python/bindings.h"

namespace opbench::python {
namespace {

bool has_strides(const Array& array, std::initializer_list<int> from_end_fastest_first) {
  const int rank = PyArray_NDIM(array.raw());
  npy_intp expected = 1;
  for (int from_end : from_end_fastest_first) {
    if (from_end > rank) continue;
    const npy_intp length = PyArray_DIM(array.raw(), rank - from_end);
    if (length > 1 && PyArray_STRIDE(array.raw(), rank - from_end) != expected) return false;
    expected *= length;
  }
  return true;
}

// The caller has checked the rank and the sizes.
nb::object pool(nb::handle source, npy_intp out_height, npy_intp out_width) {
  const ByteTensor q = ByteTensor::from(source);
  const int rank = PyArray_NDIM(q.values.raw());
  npy_intp dims[4];
  if (rank < 3 || rank > 4 || out_height < 1 || out_width < 1) throw nb::value_error("bad shape");
  std::copy_n(PyArray_DIMS(q.values.raw()), rank, dims);
  const auto length = [&](int from_end) {
    return size_t(from_end > rank ? 1 : dims[rank - from_end]);
  };
  PoolShape shape{length(4), length(2),          length(1),
                  length(3), size_t(out_height), size_t(out_width)};

  Array in = q.values;
  const bool is_channels_last = !has_strides(in, {1, 2, 3, 4}) && has_strides(in, {3, 1, 2, 4});
  if (!is_channels_last) {
    in = Array(reinterpret_cast<PyObject*>(PyArray_GETCONTIGUOUS(in.raw())));
    shape.images *= std::exchange(shape.channels, 1);
  }
  // Allocated in memory order and then transposed: an axis of length 1 has no order to copy.
  dims[rank - 2] = out_height, dims[rank - 1] = out_width;
  if (is_channels_last) std::rotate(dims + rank - 3, dims + rank - 2, dims + rank);
  Array out(PyArray_SimpleNew(rank, dims, numpy_type_of(q.type)));
  {
    const ReleaseGilIfLarge released(in.size() + out.size());
    adaptive_avg_pool2d(in.data<uint8_t>(), out.data<uint8_t>(), q.type, shape);
  }
  if (is_channels_last) {
    npy_intp order[] = {0, 1, 2, 3};
    std::rotate(order + rank - 3, order + rank - 1, order + rank);
    PyArray_Dims permutation{order, rank};
    out = Array(PyArray_Transpose(out.raw(), &permutation));
  }
  return make_quantized(out, q.affine);
}

}  // namespace

void bind_pool(nb::module_& module) { define(module, "adaptive_avg_pool2d", pool); }

}  // namespace opbench::python
