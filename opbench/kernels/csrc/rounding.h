#pragma once

#include <cstdint>

namespace opbench {

// rne(sum / count), exactly. Static, so that each instruction set keeps its own copy.
static inline uint64_t rounded_quotient(uint64_t sum, uint64_t count) {
  const uint64_t quotient = sum / count, twice_rest = 2 * (sum % count);
  return quotient + (twice_rest + (quotient & 1) > count);
}

}  // namespace opbench
