// Blocks are handled a tile at a time, in steps of two vectors. A block holds at least one step,
// except that an even number of blocks of kShortBlock may each be half a step.
#pragma once

#include "kernels/floats.h"

namespace opbench::OPBENCH_TARGET {

constexpr size_t kStep = 2 * kLanes;

// A tile's floats stay in L1 between finding their extremes and encoding them.
constexpr size_t kTileValues = 4096, kTileBlocks = 256;

inline size_t blocks_in_a_tile(size_t length) {
  return min(kTileBlocks, max<size_t>(kTileValues / length, 1));
}

struct alignas(64) Tile {
  // These two are size_bits. A symmetric format has only `above`, for both signs.
  int32_t above[kTileBlocks], below[kTileBlocks];
  float factors[kTileBlocks];
  // These are an integer format's zero points, or the code that a float format gives to NaN.
  int32_t offsets[kTileBlocks];
  // These are as the format stores them.
  uint8_t scales[kTileBlocks * sizeof(float)];
};

// Calls tile(first, blocks) for runs of up to `most` blocks that lie side by side.
template <class Use>
inline void for_each_tile(const BlockPlan& plan, Span span, size_t most, Use tile) {
  for (size_t first = span.begin, blocks; first < span.end; first += blocks) {
    blocks = min(most, span.end - first);
    if (plan.height > 1) blocks = min(blocks, plan.across - first % plan.across);
    tile(first, blocks);
  }
}

// The position of the first value in one row of a block.
inline size_t start_of(const BlockPlan& plan, size_t block, size_t row) {
  const size_t rows_skipped = plan.height > 1 ? block / plan.across * (plan.height - 1) + row : 0;
  return (block + rows_skipped * plan.across) * plan.length;
}

// Calls step(at, first, second) for each step. It starts at position `at` of the tile, and its two
// vectors lie in those blocks. A block's last step may overlap the one before.
template <class Step>
[[gnu::always_inline]] inline void for_each_step(size_t length, size_t blocks, Step step) {
  if (kLanes == kShortBlock && length == kLanes) {
    for (size_t block = 0; block < blocks; block += 2) step(block * kLanes, block, block + 1);
  } else if (kLanes > 1 && length == kStep) {
    for (size_t block = 0; block < blocks; ++block) step(block * kStep, block, block);
  } else if (kLanes > 1 && length == 2 * kStep) {  // An inner loop would reload its constants.
    for (size_t i = 0; i < 2 * blocks; ++i) step(i * kStep, i / 2, i / 2);
  } else {
    for (size_t block = 0, last = length - kStep; block < blocks; ++block, last += length) {
      for (size_t at = block * length; at < last; at += kStep) step(at, block, block);
      step(last, block, block);
    }
  }
}

}  // namespace opbench::OPBENCH_TARGET
