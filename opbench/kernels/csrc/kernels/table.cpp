// Compiled once per instruction set, with OPBENCH_TARGET naming it.
#include "kernel_table.h"
#include "kernels/count_bins.h"
#include "kernels/histogram_error.h"
#include "kernels/min_max.h"
#include "kernels/quantize.h"

#define OPBENCH_QUOTE(name) #name
#define OPBENCH_NAME_OF(name) OPBENCH_QUOTE(name)

namespace opbench::OPBENCH_TARGET {

extern const KernelTable table = {
    OPBENCH_NAME_OF(OPBENCH_TARGET), quantize, min_max, count_bins, histogram_error,
};

}  // namespace opbench::OPBENCH_TARGET
