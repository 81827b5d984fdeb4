#pragma once

#include "python/arrays.h"

namespace opbench::python {

struct Memory {
  void* start;
  nb::object owner;
};

// Uninitialized and aligned to a cache line: vector stores that straddle two run at half speed.
Memory aligned_memory(size_t bytes);

}  // namespace opbench::python
