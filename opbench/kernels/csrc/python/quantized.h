// Reads and makes Python's Quantized objects. Doing that in Python costs a third of a small call.
#pragma once

#include "python/arrays.h"

namespace opbench::python {

double real_number(nb::handle source);
Affine checked_affine(nb::handle scale, nb::handle zero_point, QType type);

struct QuantizedParts {
  nb::object values, scale, zero_point, axis;
};

// Of a Quantized or a quantized torch tensor.
QuantizedParts parts_of(nb::handle source);

nb::object make_quantized(const QuantizedParts& parts);
nb::object make_quantized(const Array& values, Affine affine);

// A per-tensor Quantized of 8-bit values, checked.
struct ByteTensor {
  static ByteTensor from(nb::handle source);

  Array values;
  QType type;
  Affine affine;
};

}  // namespace opbench::python
