// Sums of whole vectors of bytes, position by position, without shuffles.
//
// A 32-bit lane holds four bytes. Its odd bytes add up in the two 16-bit halves of one sum. The
// whole lanes add up in another, and taking the odd bytes out of that leaves the even ones.
// Signed bytes have their top bit flipped: that adds 128, which does not change how a mean rounds.
#pragma once

#include "rounding.h"
#include "simd/simd.h"

namespace opbench::OPBENCH_TARGET {

inline U32 sign_flip(const PoolPlan& plan) { return splat<U32>(plan.is_signed ? 0x80808080u : 0u); }

// sums[k] has the totals of each lane's k-th byte.
struct ByteSums {
  U32 sums[4];
};

// Adds `rows` x `columns` vectors. They may reach past the wanted bytes, but not past the input.
inline ByteSums sum_window(const PoolPlan& plan, const uint8_t* from, size_t rows, size_t row_step,
                           size_t columns, size_t column_step) {
  constexpr size_t kMostIn16Bits = 257;
  const U32 flip = sign_flip(plan);
  ByteSums found{};
  U32 whole{}, odd{};
  const auto carry = [&] {
    const U32 even = whole - (odd << 8);
    found.sums[0] += even & 0xffff;
    found.sums[1] += odd & 0xffff;
    found.sums[2] += even >> 16;
    found.sums[3] += odd >> 16;
    whole = odd = U32{};
  };
  const auto accumulate = [&](U32 bytes) {
    whole += bytes ^ flip;
    odd += (bytes ^ flip) >> 8 & 0x00ff00ff;
  };
  const size_t reach = (rows - 1) * row_step + (columns - 1) * column_step + kBlock;
  if (columns > kMostIn16Bits || reach > static_cast<size_t>(plan.in_end - from)) {
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = 0; column < columns; ++column) {
        accumulate(load_before(from + row * row_step + column * column_step, plan.in_end));
        if (column % 256 == 255) carry();
      }
      carry();
    }
    return found;
  }
  for (size_t row = 0, room = kMostIn16Bits; row < rows; ++row, room -= columns) {
    if (room < columns) carry(), room = kMostIn16Bits;
    for (size_t column = 0; column < columns; ++column) {
      accumulate(load<U32>(from + row * row_step + column * column_step));
    }
  }
  carry();
  return found;
}

// rne(sum / area). Only a power of two has an exact reciprocal; any other needs the division.
class Mean {
 public:
  explicit Mean(size_t area)
      : exact_area_(area),
        area_(static_cast<float>(static_cast<int32_t>(area))),
        reciprocal_(area & (area - 1) ? 0 : 1 / area_) {}

  U32 operator()(U32 sum) const {
    if (__builtin_expect(exact_area_ > kLargestFloatWindow, 0))
      return in_integers(sum, exact_area_);
    const F32 total = to_float(I32(sum));
    return U32(round_tame(reciprocal_ != 0 ? total * reciprocal_ : total / area_));
  }

 private:
  [[gnu::noinline]] static U32 in_integers(U32 sum, size_t area) {
    uint32_t lanes[kLanes];
    store(lanes, sum);
    for (uint32_t& lane : lanes) lane = static_cast<uint32_t>(rounded_quotient(lane, area));
    return load<U32>(lanes);
  }

  size_t exact_area_;
  float area_, reciprocal_;
};

}  // namespace opbench::OPBENCH_TARGET
