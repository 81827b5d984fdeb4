// Compiled once per instruction set, with OPBENCH_TARGET naming it. CMakeLists.txt includes every
// header of this folder ahead of this file, so that kernel_list.h is the only list of the loops.
#include "kernel_table.h"

#define OPBENCH_QUOTE(name) #name
#define OPBENCH_NAME_OF(name) OPBENCH_QUOTE(name)

namespace opbench::OPBENCH_TARGET {

extern const KernelTable table = {
    OPBENCH_NAME_OF(OPBENCH_TARGET),
    kFlushesDenormals,
    kLanes,
#define OPBENCH_KERNEL(Result, name, parameters) name,
#include "kernel_list.h"
#undef OPBENCH_KERNEL
};

}  // namespace opbench::OPBENCH_TARGET
