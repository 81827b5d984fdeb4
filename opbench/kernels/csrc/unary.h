// One-input operators on 8-bit data. Each returns its output's scale and zero point, and throws
// std::invalid_argument for a constant or a resulting scale that cannot be used.
#pragma once

#include "types.h"

namespace opbench {

struct ByteMap {
  const uint8_t* in;
  uint8_t* out;  // apart from `in`
  size_t count;
  QType type;
};

Affine add_scalar(const ByteMap& map, Affine given, double constant);
Affine mul_scalar(const ByteMap& map, Affine given, double constant);
Affine relu6(const ByteMap& map, Affine given);
Affine sigmoid(const ByteMap& map, Affine given);

// mul_scalar(mul(q, relu6(add_scalar(q, 3)), product), 1 / 6), in one pass.
Affine hardswish(const ByteMap& map, Affine given, Affine product);

}  // namespace opbench
