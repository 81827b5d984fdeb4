// Every inner loop in kernels/, as OPBENCH_KERNEL(result, name, (parameters)). This list makes both
// KernelTable and each instruction set's copy of it, so it is included twice and has no guard.
// A loop that picks among algorithms returns the name of its choice.

OPBENCH_KERNEL(const char*, quantize,
               (const float* x, void* out, QType type, const ChannelParams& params, Span span))
OPBENCH_KERNEL(const char*, dequantize,
               (const void* q, float* out, QType type, const ChannelParams& params, Span span))

OPBENCH_KERNEL(void, quantize_blocks, (const BlockPlan& plan, Span blocks))
OPBENCH_KERNEL(void, dequantize_blocks, (const BlockPlan& plan, Span blocks))

// Each returns false if a float to quantize is not finite.
OPBENCH_KERNEL(bool, quantize_gguf, (const GgufPlan& plan, Span blocks))
OPBENCH_KERNEL(bool, dequantize_gguf, (const GgufPlan& plan, Span blocks))

// The multipliers are the scales.
OPBENCH_KERNEL(const char*, fake_quantize,
               (const FakePlan& plan, const ChannelParams& params, Span span))

// Multiplies each value by its entry of `mask`, which is 0 or 1.
OPBENCH_KERNEL(void, apply_mask,
               (const void* x, const uint8_t* mask, void* out, FloatType type, Span span))

OPBENCH_KERNEL(void, widen, (const void* x, float* out, FloatType type, Span span))

// A NaN in the input makes lo or hi NaN.
OPBENCH_KERNEL(Range, min_max, (const float* x, size_t count))

// The range of each of `rows` consecutive rows, which hold at least a vector. NaN as in min_max.
OPBENCH_KERNEL(void, row_ranges, (const float* x, size_t rows, size_t length, Range* ranges))

// The ranges of the first `count` columns of rows that are `stride` apart. NaN as in min_max.
OPBENCH_KERNEL(void, column_ranges,
               (const float* x, size_t rows, size_t stride, size_t count, Range* ranges))

// Adds to kHistogramCopies interleaved histograms. Every x must lie in `range`.
OPBENCH_KERNEL(void, count_bins,
               (const float* x, size_t count, Range range, size_t bins, uint32_t* counters))

OPBENCH_KERNEL(double, histogram_error,
               (const double* counts, size_t bins, size_t first, size_t last))

// Here `in` and `out` must not overlap.
OPBENCH_KERNEL(void, look_up,
               (const uint8_t* in, uint8_t* out, size_t count, const uint8_t* entries))
OPBENCH_KERNEL(void, clamp,
               (const uint8_t* in, uint8_t* out, size_t count, QType type, int32_t lo, int32_t hi))
OPBENCH_KERNEL(void, invert, (const uint8_t* in, uint8_t* out, size_t count))

// `out` may be one of the operands. Unless the table is scalar, results must stay under 2^30.
OPBENCH_KERNEL(void, add,
               (const uint8_t* a, const uint8_t* b, uint8_t* out, size_t count, QType type,
                const BinaryParams& params))
OPBENCH_KERNEL(void, mul,
               (const uint8_t* a, const uint8_t* b, uint8_t* out, size_t count, QType type,
                const BinaryParams& params))

// As those two, where each value of `b` stands for `repeats` positions, at least a block of them.
// `out` must be apart from the operands.
OPBENCH_KERNEL(void, add_rows,
               (const uint8_t* a, const uint8_t* b, uint8_t* out, Span rows, size_t repeats,
                QType type, const BinaryParams& params))
OPBENCH_KERNEL(void, mul_rows,
               (const uint8_t* a, const uint8_t* b, uint8_t* out, Span rows, size_t repeats,
                QType type, const BinaryParams& params))

// The first two take a span of images, the third one of output rows across all images.
OPBENCH_KERNEL(void, pool_globally, (const PoolPlan& plan, Span images))
OPBENCH_KERNEL(void, pool_planes, (const PoolPlan& plan, Span images, const PoolScratch& scratch))
OPBENCH_KERNEL(void, pool_channels_last, (const PoolPlan& plan, Span rows))

// Reads one buffer and writes the other, in step, and computes nothing.
OPBENCH_KERNEL(void, stream, (const uint8_t* in, size_t in_bytes, uint8_t* out, size_t out_bytes))
