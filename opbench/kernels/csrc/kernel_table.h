// The inner loops that are compiled once per instruction set. Drivers own validation, memory
// and threads.
#pragma once

#include "types.h"

namespace opbench {

struct KernelTable {
  const char* isa;
  bool flushes_denormals;
  size_t lanes;

#define OPBENCH_KERNEL(Result, name, parameters) Result(*name) parameters;
#include "kernel_list.h"
#undef OPBENCH_KERNEL
};

}  // namespace opbench
