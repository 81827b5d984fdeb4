#include "python/arrays.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>

#include "dispatch.h"
#include "python/memory.h"
#include "python/tensors.h"
#include "thread_pool.h"

namespace opbench::python {

Array::Array(PyObject* owned) : object_(nb::steal(owned)) {
  if (!owned) throw nb::python_error();
}

Array Array::from(nb::handle source) {
  const View view = view_of(source);
  return view.is_bfloat16 ? dense_float32(source) : view.array;
}

Floats Floats::from(nb::handle source) {
  const auto [array, is_bfloat16] = view_of(source);
  const int type = PyArray_TYPE(array.raw());
  if (!is_bfloat16 && type != NPY_FLOAT32 && type != NPY_FLOAT16) {
    const nb::str rule("expected float32, bfloat16 or float16 input, not {}");
    throw nb::type_error(rule.format(source.attr("dtype")).c_str());
  }
  const FloatType narrow = is_bfloat16 ? FloatType::bfloat16 : FloatType::float16;
  return {array.densified(), type == NPY_FLOAT32 ? FloatType::float32 : narrow};
}

Array Array::dense_float32(nb::handle source) {
  const Floats x = Floats::from(source);
  if (x.type == FloatType::float32) return x.array;
  Array wide = x.array.empty_like(NPY_FLOAT32);
  const KernelTable& table = active_table();
  if (wide.size() > 0) {
    const ReleaseGilIfLarge released(wide.size());
    parallel_for(wide.size(), kStreamingGrain, [&](Span span) {
      table.widen(x.array.data<void>(), wide.data<float>(), x.type, span);
    });
  }
  return wide;
}

Array Array::numbers(nb::handle source, const char* name) {
  const bool is_sequence = PyList_Check(source.ptr()) || PyTuple_Check(source.ptr());
  const Array given = is_sequence ? Array(PyArray_FROM_O(source.ptr())) : from(source);
  if (!PyArray_ISINTEGER(given.raw()) && !PyArray_ISFLOAT(given.raw())) {
    throw nb::type_error((std::string(name) + " must be real numbers").c_str());
  }
  if (PyArray_NDIM(given.raw()) != 1) {
    throw std::invalid_argument(std::string(name) + " must be one-dimensional");
  }
  // NumPy's general cast costs more than a small kernel call, so the usual types skip it.
  for (int usual : {NPY_FLOAT64, NPY_INT64, NPY_FLOAT32, NPY_INT32}) {
    if (PyArray_ISCARRAY_RO(given.raw()) && PyArray_TYPE(given.raw()) == usual) return given;
  }
  Array copy = empty_vector(given.size(), NPY_FLOAT64);
  if (PyArray_CopyInto(copy.raw(), given.raw()) < 0) throw nb::python_error();
  return copy;
}

Array Array::empty_vector(size_t length, int numpy_type) {
  npy_intp shape = static_cast<npy_intp>(length);
  return Array(PyArray_SimpleNew(1, &shape, numpy_type));
}

Array Array::dense_quantized(nb::handle source) {
  const auto [array, is_bfloat16] = view_of(source);
  if (is_bfloat16)
    throw nb::type_error("quantized values must be uint8, int8 or int32, not bfloat16");
  array.qtype();
  return array.densified();
}

QType Array::qtype() const {
  for (QType type : {QType::quint8, QType::qint8, QType::qint32}) {
    if (PyArray_TYPE(raw()) == numpy_type_of(type)) return type;
  }
  if (PyArray_EquivTypenums(PyArray_TYPE(raw()), NPY_INT32)) return QType::qint32;
  const nb::str rule("quantized values must be uint8, int8 or int32, not {}");
  throw nb::type_error(rule.format(object_.attr("dtype")).c_str());
}

Array Array::empty_like(int numpy_type, const npy_intp* shape) const {
  const int rank = PyArray_NDIM(raw());
  if (!shape) shape = PyArray_DIMS(raw());
  int order[NPY_MAXDIMS];
  axes_slowest_first(order);
  npy_intp strides[NPY_MAXDIMS], bytes = item_size(numpy_type);
  for (int i = rank - 1; i >= 0; --i) {
    strides[order[i]] = bytes;
    if (__builtin_mul_overflow(bytes, std::max<npy_intp>(shape[order[i]], 1), &bytes) ||
        bytes > NPY_MAX_INTP / 2) {
      throw std::bad_alloc();
    }
  }
  const auto make = [&](void* data) {
    return Array(PyArray_New(&PyArray_Type, rank, shape, numpy_type, strides, data, 0,
                             data ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  };
  constexpr npy_intp kWorthAligning = 8192;
  if (bytes < kWorthAligning || size() == 0) return make(nullptr);
  const Memory memory = aligned_memory(static_cast<size_t>(bytes));
  Array view = make(memory.start);
  if (PyArray_SetBaseObject(view.raw(), memory.owner.inc_ref().ptr()) < 0) throw nb::python_error();
  return view;
}

void Array::axes_slowest_first(int* order) const {
  const int rank = PyArray_NDIM(raw());
  std::iota(order, order + rank, 0);
  if (PyArray_IS_C_CONTIGUOUS(raw())) return;
  std::sort(order, order + rank, [&](int a, int b) {
    const npy_intp first = std::abs(PyArray_STRIDE(raw(), a)),
                   second = std::abs(PyArray_STRIDE(raw(), b));
    return first != second ? first > second : a < b;
  });
}

bool Array::is_dense() const {
  if (PyArray_IS_C_CONTIGUOUS(raw())) return true;
  std::pair<npy_intp, npy_intp> axes[NPY_MAXDIMS];
  int count = 0;
  for (int axis = 0; axis < PyArray_NDIM(raw()); ++axis) {
    const npy_intp length = PyArray_DIM(raw(), axis);
    if (length > 1) axes[count++] = {PyArray_STRIDE(raw(), axis), length};
  }
  std::sort(axes, axes + count);
  npy_intp expected = PyArray_ITEMSIZE(raw());
  for (int i = 0; i < count; expected *= axes[i++].second) {
    if (axes[i].first != expected) return false;
  }
  return true;
}

Array Array::densified() const {
  if (PyArray_ISBEHAVED_RO(raw()) && is_dense()) return *this;
  Array copy = empty_like(PyArray_TYPE(raw()));
  if (PyArray_CopyInto(copy.raw(), raw()) < 0) throw nb::python_error();
  return copy;
}

int Array::checked_axis(nb::handle given) const {
  const Py_ssize_t axis = PyNumber_AsSsize_t(given.ptr(), nullptr);
  if (axis == -1 && PyErr_Occurred()) throw nb::python_error();
  const int rank = PyArray_NDIM(raw());
  if (axis < -rank || axis >= rank) {
    throw std::invalid_argument("axis " + std::to_string(axis) + " is out of range for " +
                                std::to_string(rank) + " dimensions");
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

ChannelLayout Array::layout_along(int axis) const {
  const size_t channels = static_cast<size_t>(PyArray_DIM(raw(), axis)), count = size();
  if (count == 0) return {0, channels, 1};
  if (channels == 1) return {1, 1, count};
  const size_t inner = static_cast<size_t>(PyArray_STRIDE(raw(), axis) / PyArray_ITEMSIZE(raw()));
  return {count / (channels * inner), channels, inner};
}

void* memory_of(nb::handle source, size_t bytes) {
  auto* array = reinterpret_cast<PyArrayObject*>(source.ptr());
  if (PyArray_Check(source.ptr()) && PyArray_ISCARRAY_RO(array) &&
      static_cast<size_t>(PyArray_NBYTES(array)) == bytes) {
    return PyArray_DATA(array);
  }
  throw nb::value_error("the blocks' arrays do not fit each other");
}

int item_size(int numpy_type) {
  if (numpy_type == NPY_UINT8 || numpy_type == NPY_INT8) return 1;
  if (numpy_type == NPY_UINT16 || numpy_type == NPY_FLOAT16) return 2;
  return numpy_type == NPY_INT64 || numpy_type == NPY_FLOAT64 ? 8 : 4;
}

int numpy_type_of(QType type) {
  return type == QType::quint8 ? NPY_UINT8 : type == QType::qint8 ? NPY_INT8 : NPY_INT32;
}

}  // namespace opbench::python
