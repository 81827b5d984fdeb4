// NumPy arrays in and out. NumPy's own C API keeps a call's fixed cost to a fraction of a
// microsecond, which the buffer protocol does not.
#pragma once

#include <nanobind/nanobind.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL opbench_numpy_api
#ifndef OPBENCH_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <unistd.h>

#include <algorithm>

#include "types.h"

namespace opbench::python {

namespace nb = nanobind;

class Array {
 public:
  // Takes over a new reference; null raises the pending Python error.
  explicit Array(PyObject* owned);

  // `source`, an array or CPU tensor, if it is dense in some axis order; otherwise a dense copy.
  // 16-bit floats are widened into a copy.
  static Array dense_float32(nb::handle source);

  static Array dense_quantized(nb::handle source);

  // A one-dimensional sequence, array or tensor, in a type that `map_numbers` reads.
  static Array numbers(nb::handle source, const char* name);

  template <class Out, class Function>
  void map_numbers(Out* out, Function function) const {
    const auto from = [&](auto* in) { std::transform(in, in + size(), out, function); };
    const int type = PyArray_TYPE(raw());
    if (type == NPY_FLOAT32 || type == NPY_INT32)
      return type == NPY_INT32 ? from(data<int32_t>()) : from(data<float>());
    type == NPY_INT64 ? from(data<int64_t>()) : from(data<double>());
  }

  static Array empty_vector(size_t length, int numpy_type);

  // Uninitialized, with this array's axis order, and its shape unless another is given.
  Array empty_like(int numpy_type, const npy_intp* shape = nullptr) const;
  void axes_slowest_first(int* order) const;

  // Raises TypeError unless the dtype is one that quantized values are stored as.
  QType qtype() const;

  // Raises ValueError for an axis out of range; negative ones count from the end.
  int checked_axis(nb::handle given) const;
  ChannelLayout layout_along(int axis) const;

  PyArrayObject* raw() const { return reinterpret_cast<PyArrayObject*>(object_.ptr()); }
  const nb::object& object() const { return object_; }
  size_t size() const { return static_cast<size_t>(PyArray_SIZE(raw())); }

  template <class T>
  T* data() const {
    return static_cast<T*>(PyArray_DATA(raw()));
  }

  // Itself if it is dense in some axis order, aligned and in the machine's byte order.
  Array densified() const;

 private:
  static Array from(nb::handle source);
  bool is_dense() const;

  nb::object object_;
};

// Dense floats in their own type. The array holds bfloat16 as uint16.
struct Floats {
  static Floats from(nb::handle source);

  Array array;
  FloatType type;
};

// The memory of an array in C order that must have exactly this size.
void* memory_of(nb::handle source, size_t bytes);

int item_size(int numpy_type);
int numpy_type_of(QType type);

// Releases the GIL for work that takes much longer than getting it back.
class ReleaseGilIfLarge {
 public:
  explicit ReleaseGilIfLarge(size_t elements)
      : state_(elements >= size_t{1} << 16 ? PyEval_SaveThread() : nullptr) {}
  ReleaseGilIfLarge(const ReleaseGilIfLarge&) = delete;

  ~ReleaseGilIfLarge() {
    try {
      if (state_) PyEval_RestoreThread(state_);
    } catch (...) {
      // Python is exiting and ends this daemon thread by unwinding, which would abort the process.
      for (;;) pause();
    }
  }

 private:
  PyThreadState* state_;
};

}  // namespace opbench::python
