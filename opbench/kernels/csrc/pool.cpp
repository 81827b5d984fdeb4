#include "pool.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "dispatch.h"
#include "rounding.h"
#include "thread_pool.h"

namespace opbench {
namespace {

// Window i is [floor(i * in / out), ceil((i + 1) * in / out)). Returns the longest one's length.
size_t find_windows(size_t in, size_t out, Span* windows) {
  size_t longest = 0, start = 0, rest = 0;
  for (size_t i = 0; i < out; ++i) {
    windows[i].begin = start;
    start += in / out;
    if ((rest += in % out) >= out) rest -= out, ++start;
    windows[i].end = start + (rest > 0);
    longest = std::max(longest, windows[i].end - windows[i].begin);
  }
  return longest;
}

void pool_in_64_bits(const PoolPlan& plan, Span out_rows) {
  const PoolShape& shape = plan.shape;
  const uint8_t flip = plan.is_signed ? 0x80 : 0;
  std::vector<uint64_t> sums(shape.channels);
  uint8_t* out = plan.out + out_rows.begin * shape.out_width * shape.channels;
  for (size_t at = out_rows.begin; at < out_rows.end; ++at) {
    const Span rows = plan.rows[at % shape.out_height];
    for (size_t column = 0; column < shape.out_width; ++column) {
      const size_t left = plan.columns[column].begin, width = plan.columns[column].end - left;
      std::fill(sums.begin(), sums.end(), 0);
      for (size_t y = rows.begin; y < rows.end; ++y) {
        const size_t pixel = (at / shape.out_height * shape.height + y) * shape.width + left;
        const uint8_t* from = plan.in + pixel * shape.channels;
        for (size_t x = 0; x < width; ++x) {
          for (uint64_t& sum : sums) sum += *from++ ^ flip;
        }
      }
      const uint64_t area = uint64_t{width} * (rows.end - rows.begin);
      for (uint64_t sum : sums) *out++ = static_cast<uint8_t>(rounded_quotient(sum, area) ^ flip);
    }
  }
}

void pool_planes(const KernelTable& table, const PoolPlan& plan, Span images) {
  const size_t prefixes = plan.shape.width + kPoolPadding, bases = prefixes / 4 + kPoolPadding;
  const size_t sums = plan.shape.out_width + kPoolBatch + kPoolPadding;
  const std::unique_ptr<uint32_t[]> integers(new uint32_t[prefixes + bases + sums]);
  const std::unique_ptr<float[]> areas(new float[sums]);
  uint32_t* start = integers.get();
  table.pool_planes(plan, images, {start, start + prefixes, start + prefixes + bases, areas.get()});
}

}  // namespace

void adaptive_avg_pool2d(const uint8_t* in, uint8_t* out, QType type, const PoolShape& shape,
                         bool may_use_even_windows) {
  const KernelTable& table = active_table();
  const size_t image_bytes = shape.height * shape.width * shape.channels;
  if (shape.images == 0 || image_bytes == 0) return record_trace(table, "empty");

  std::vector<Span> windows(shape.out_height + shape.out_width);
  Span *rows = windows.data(), *columns = rows + shape.out_height;
  const size_t largest = find_windows(shape.height, shape.out_height, rows) *
                         find_windows(shape.width, shape.out_width, columns);
  const bool is_even = may_use_even_windows && shape.height % shape.out_height == 0 &&
                       shape.width % shape.out_width == 0;
  const bool is_global = shape.out_height == 1 && shape.out_width == 1;
  const PoolPlan plan{
      shape,  in, in + shape.images * image_bytes, out, rows, columns, type == QType::qint8,
      is_even};

  const size_t work = std::max(image_bytes, shape.out_height * shape.out_width * shape.channels);
  const auto by_image = [&](auto body) { parallel_for(shape.images, kByteGrain / work + 1, body); };
  const auto by_row = [&](auto body) {
    const size_t grain = kByteGrain / (work / shape.out_height + 1) + 1;
    parallel_for(shape.images * shape.out_height, grain, body);
  };
  record_trace(table, is_global ? "global" : is_even ? "even windows" : "general windows");
  if (is_global && shape.channels == 1) {
    by_image([&](Span images) { table.pool_globally(plan, images); });
  } else if (largest > (shape.channels == 1 ? kLargestFloatWindow : kLargest32BitWindow)) {
    record_trace(scalar_table(), "64-bit sums");
    by_row([&](Span span) { pool_in_64_bits(plan, span); });
  } else if (shape.channels == 1) {
    by_image([&](Span images) { pool_planes(table, plan, images); });
  } else {
    by_row([&](Span span) { table.pool_channels_last(plan, span); });
  }
}

}  // namespace opbench
