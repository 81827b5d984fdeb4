// Reads and makes Python's Quantized objects. Doing that in Python costs a third of a small call.
#pragma once

#include <vector>

#include "python/arrays.h"
#include "quantize.h"

namespace opbench::python {

double real_number(nb::handle source);
Affine checked_affine(nb::handle scale, nb::handle zero_point, QType type);

// A caller's per-channel scales and zero points, checked and copied.
struct ChannelArguments {
  ChannelArguments(nb::handle given_scales, nb::handle given_zero_points, size_t channels,
                   Levels levels);

  Array scales;
  std::vector<float> narrow_scales;
  std::vector<int32_t> zero_points;
};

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
