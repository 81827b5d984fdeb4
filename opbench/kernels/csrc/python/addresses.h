// For the bindings on bare addresses, which serve torch's quantized tensors: wrapping one in a
// NumPy array costs as much as most calls. They cannot check an address; kernels/_tensors.py does.
#pragma once

#include <nanobind/stl/pair.h>

#include <utility>

#include "quantize.h"

namespace opbench::python {

using Address = uintptr_t;
using AffinePair = std::pair<double, int32_t>;

inline uint8_t* bytes_at(Address address) { return reinterpret_cast<uint8_t*>(address); }

inline QType type_of(bool is_signed) { return is_signed ? QType::qint8 : QType::quint8; }

inline Affine checked(AffinePair given, QType type) {
  checked_scale(given.first);
  return {given.first, checked_zero_point(given.second, type)};
}

}  // namespace opbench::python
