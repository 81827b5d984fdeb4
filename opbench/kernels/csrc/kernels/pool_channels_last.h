// Average pooling where a pixel's channels are adjacent: a vector of channels at a time.
#pragma once

#include "kernels/byte_sums.h"

namespace opbench::OPBENCH_TARGET {

template <bool IsEven>
void pool_pixels(const PoolPlan plan, Span out_rows) {
  const PoolShape shape = plan.shape;
  const size_t channels = shape.channels, row_step = shape.width * channels;
  const Mean even_mean((shape.height / shape.out_height) * (shape.width / shape.out_width));
  uint8_t* out = plan.out + out_rows.begin * shape.out_width * channels;
  const uint8_t* out_end = plan.out + out_rows.end * shape.out_width * channels;
  for (size_t at = out_rows.begin; at < out_rows.end; ++at) {
    const Span rows = plan.rows[at % shape.out_height];
    const uint8_t* top = plan.in + (at / shape.out_height * shape.height + rows.begin) * row_step;
    for (size_t column = 0; column < shape.out_width; ++column, out += channels) {
      const Span columns = plan.columns[column];
      const size_t height = rows.end - rows.begin, width = columns.end - columns.begin;
      const Mean mean = IsEven ? even_mean : Mean(height * width);
      for (size_t first = 0; first < channels; first += kBlock) {
        const uint8_t* from = top + columns.begin * channels + first;
        const ByteSums found = sum_window(plan, from, height, row_step, width, channels);
        U32 bytes{};
        for (int k = 0; k < 4; ++k) bytes |= mean(found.sums[k]) << 8 * k;
        // What spills past this pixel's channels is overwritten by the next pixel.
        store_before(out + first, out_end, bytes ^ sign_flip(plan));
      }
    }
  }
}

inline void pool_channels_last(const PoolPlan& plan, Span rows) {
  plan.is_even ? pool_pixels<true>(plan, rows) : pool_pixels<false>(plan, rows);
}

}  // namespace opbench::OPBENCH_TARGET
