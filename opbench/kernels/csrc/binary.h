// Elementwise add and mul of dense 8-bit arrays of one shape. `out` may be one of them.
#pragma once

#include "types.h"

namespace opbench {

struct Operand {
  const uint8_t* values;
  Affine affine;
  // Each value stands for this many positions. Only the second operand may have more than 1, and
  // then at least kFewestRepeats, and an output that is apart from both operands.
  size_t repeats = 1;
};

constexpr size_t kFewestRepeats = 128;

void add(Operand a, Operand b, uint8_t* out, Affine result, size_t count, QType type);
void mul(Operand a, Operand b, uint8_t* out, Affine result, size_t count, QType type);

}  // namespace opbench
