// Gives the bandwidth limit: it moves as many bytes as a kernel does, with the least arithmetic.
#pragma once

#include "simd/simd.h"

namespace opbench::OPBENCH_TARGET {

inline void stream(const uint8_t* in, size_t in_bytes, uint8_t* out, size_t out_bytes) {
  constexpr size_t kStride = 4 * kBlock;
  U32 mixed[4] = {};
  const auto read = [&] {
    for (size_t i = 0; i < 4; ++i) mixed[i] ^= load<U32>(in + i * kBlock);
    in += kStride;
  };
  const auto write = [&] {
    for (size_t i = 0; i < 4; ++i) store(out + i * kBlock, mixed[i]);
    out += kStride;
  };
  // Spreads the rarer operation evenly among the other.
  const auto interleave = [](size_t many, auto often, size_t few, auto seldom) {
    for (size_t done = 0, credit = 0; done < many; ++done) {
      often();
      if ((credit += few) >= many) credit -= many, seldom();
    }
  };
  const size_t reads = in_bytes / kStride, writes = out_bytes / kStride;
  reads >= writes ? interleave(reads, read, writes, write) : interleave(writes, write, reads, read);

  for (size_t i = 0; i < in_bytes % kStride; i += kBlock) {
    mixed[0] ^= load_before(in + i, in + in_bytes % kStride);
  }
  const U32 all = mixed[0] ^ mixed[1] ^ mixed[2] ^ mixed[3];
  std::memset(out, 0, out_bytes % kStride);
  // Without a use, the compiler would drop the reads.
  [[maybe_unused]] volatile uint32_t sink = sum_lanes(all);
}

}  // namespace opbench::OPBENCH_TARGET
