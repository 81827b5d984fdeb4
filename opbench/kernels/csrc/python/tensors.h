// NumPy views of torch's tensors, without linking to torch. `Tensor.numpy()` costs as much as a
// small call, so a torch that has DLPack's exchange table (2.10 or later) is asked through that.
#pragma once

#include <optional>

#include "python/quantized.h"

namespace opbench::python {

struct View {
  Array array;
  bool is_bfloat16;  // The array then holds the bits, as uint16.
};

// Raises TypeError unless `source` is an array or a plain CPU tensor.
View view_of(nb::handle source);

// The parts of a plain CPU tensor that is quantized with whole zero points, and nothing for
// anything else.
std::optional<QuantizedParts> tensor_parts_of(nb::handle source);

// The strides count elements. The view keeps `owner` alive.
Array view_at(void* data, int rank, const int64_t* shape, const int64_t* strides, int numpy_type,
              nb::handle owner);

}  // namespace opbench::python
