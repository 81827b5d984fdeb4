// Elementwise add and mul of dense 8-bit arrays of one shape. `out` may be one of them.
#pragma once

#include "types.h"

namespace opbench {

struct Operand {
  const uint8_t* values;
  Affine affine;
};

void add(Operand a, Operand b, uint8_t* out, Affine result, size_t count, QType type);
void mul(Operand a, Operand b, uint8_t* out, Affine result, size_t count, QType type);

}  // namespace opbench
