// Plain data shared by the drivers and the per-instruction-set kernels.
#pragma once

#include <cstddef>
#include <cstdint>

namespace opbench {

using std::size_t;

enum class QType { quint8, qint8, qint32 };

enum class FloatType { float32, bfloat16, float16 };

static inline size_t width_of(FloatType type) { return type == FloatType::float32 ? 4 : 2; }

// Any dense array, whatever its axis order, is [outer][channels][inner] in memory.
struct ChannelLayout {
  size_t outer, channels, inner;
};

// One multiplier and one zero point per channel.
struct ChannelParams {
  ChannelLayout layout;
  const float* multipliers;
  const int32_t* zero_points;
};

// A half-open range of positions.
struct Span {
  size_t begin, end;
};

struct Range {
  float lo, hi;
};

// Equal neighbours would wait on one counter, so binning spreads them over several histograms.
constexpr size_t kHistogramCopies = 4;

// What a per-tensor quantized value stands for: (value - zero_point) * scale.
struct Affine {
  double scale;
  int32_t zero_point;
};

// For add, out = (a * a_scale + b * b_scale) * multiplier; for mul, a * b * multiplier.
struct BinaryParams {
  int32_t a_zero, b_zero, out_zero;
  float a_scale, b_scale, multiplier;
};

// Input is [images][height][width][channels]. A contiguous tensor has one channel per image.
struct PoolShape {
  size_t images, height, width, channels, out_height, out_width;
};

struct PoolPlan {
  PoolShape shape;
  const uint8_t *in, *in_end;
  uint8_t* out;
  const Span *rows, *columns;  // the windows
  bool is_signed, is_even;     // even: the windows are all alike and do not overlap
};

enum class Scaling { integer, fp8, mx, nvfp4 };
enum class Element { integer, e4m3, e5m2, e2m1 };

// A row of the table in operations/blocks.cpp.
struct BlockFormat {
  const char* name;
  Scaling scaling;
  Element element;
  int16_t lowest = 0, highest = 0;  // An integer format's levels.
};

// Blocks of `height` rows of `length` values, each with its own scale.
struct BlockPlan {
  BlockFormat format;
  size_t length, height;
  size_t across;   // How many blocks lie side by side.
  bool is_packed;  // Two values share a byte, and `length` is even.
  bool rounds_scales_up;
  bool has_scales;    // Quantizing then reads the scales and zero points, and chooses none.
  float least_scale;  // For the integer formats.
  float tensor_scale;
  FloatType float_type;
  FloatType scale_type;  // The MX formats and NVFP4 have a byte for each scale instead.
  void* floats = nullptr;
  uint8_t* values = nullptr;
  void* scales = nullptr;
  int32_t* zero_points = nullptr;  // Null if they are all 0.
};

// NVFP4's blocks are half of what an AVX-512 loop takes at once, so it takes two of them.
constexpr size_t kShortBlock = 16;

// Some bits of each level of a block, from byte `at` on. A run of levels takes one field in each of
// `run` bytes, and the next run takes the next field, or the next bytes.
struct GgufPlane {
  size_t at, lowest_bit, bits, run;
};

struct GgufType {
  const char* name;
  size_t length, bytes, scale_at;
  bool has_min;
  GgufPlane low, high{0, 0, 0, 1};
};

constexpr GgufType kGgufTypes[] = {{"Q8_0", 32, 34, 0, false, {2, 0, 8, 32}},
                                   {"Q4_0", 32, 18, 0, false, {2, 0, 4, 16}},
                                   {"Q5_0", 32, 22, 0, false, {6, 0, 4, 16}, {2, 4, 1, 1}},
                                   {"Q5_1", 32, 24, 0, true, {8, 0, 4, 16}, {4, 4, 1, 1}},
                                   {"Q4_K", 256, 144, 0, true, {16, 0, 4, 32}},
                                   {"Q5_K", 256, 176, 0, true, {48, 0, 4, 32}, {16, 4, 1, 32}},
                                   {"Q6_K", 256, 210, 208, false, {0, 0, 4, 64}, {128, 4, 2, 32}}};

struct GgufPlan {
  size_t type;  // An index into kGgufTypes.
  FloatType float_type;
  void* floats;
  uint8_t* data;
  const float* importance;  // Null, or one for each value in a row.
  size_t blocks_in_a_row;
};

struct FakePlan {
  const void* x;
  void* out;
  FloatType type;
  uint8_t* in_range;  // It is null if no gradient is wanted.
  Range levels;
};

// The most bytes whose mean float32 is sure to round correctly, and whose sum fits 32 bits.
constexpr size_t kLargestFloatWindow = 65535;
constexpr size_t kLargest32BitWindow = size_t{1} << 24;

// pool_planes divides its sums in batches of at least this many.
constexpr size_t kPoolBatch = 512;
constexpr size_t kPoolPadding = 64;

struct PoolScratch {
  uint32_t* prefixes;  // width + kPoolPadding
  uint32_t* bases;     // width / 4 + kPoolPadding
  uint32_t* sums;      // out_width + kPoolBatch + kPoolPadding
  float* areas;        // as many as sums
};

}  // namespace opbench
