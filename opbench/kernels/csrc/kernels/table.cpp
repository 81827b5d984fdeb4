// Compiled once per instruction set, with OPBENCH_TARGET naming it.
#include "kernel_table.h"
#include "kernels/binary.h"
#include "kernels/byte_maps.h"
#include "kernels/column_ranges.h"
#include "kernels/count_bins.h"
#include "kernels/dequantize.h"
#include "kernels/histogram_error.h"
#include "kernels/min_max.h"
#include "kernels/pool_channels_last.h"
#include "kernels/pool_planes.h"
#include "kernels/quantize.h"
#include "kernels/stream.h"

#define OPBENCH_QUOTE(name) #name
#define OPBENCH_NAME_OF(name) OPBENCH_QUOTE(name)

namespace opbench::OPBENCH_TARGET {

extern const KernelTable table = {
    OPBENCH_NAME_OF(OPBENCH_TARGET),
    kFlushesDenormals,
    quantize,
    dequantize,
    min_max,
    column_ranges,
    count_bins,
    histogram_error,
    look_up,
    clamp,
    invert,
    binary<Add>,
    binary<Mul>,
    pool_globally,
    pool_planes,
    pool_channels_last,
    stream,
};

}  // namespace opbench::OPBENCH_TARGET
