// One lane: the portable path, and the list of what every instruction set provides.
#pragma once

#include "types.h"

namespace opbench::scalar {

using F32 = float;
using I32 = int32_t;
using U32 = uint32_t;
using F64 = double;

inline I32 truncate(F32 value) { return static_cast<I32>(value); }

// For values from 0 to 2^31.
inline F64 floor_nonnegative(F64 value) { return static_cast<int32_t>(value); }

// Rounds half to even. NaN gives 0, and beyond +-1024 only the sign and "at least 1024" hold,
// which is all that an 8-bit result can depend on.
inline I32 round_for_bytes(F32 value) {
  if (value != value) return 0;
  value = value < 1024.f ? value : 1024.f;
  value = value > -1024.f ? value : -1024.f;
  return static_cast<I32>(__builtin_lrintf(value));
}

// clamp(rne(value) + offset) over the whole int32 range; NaN gives offset.
inline I32 round_add_saturate(F32 value, I32 offset) {
  if (value != value) return offset;
  value = value < 0x1p33f ? value : 0x1p33f;
  value = value > -0x1p33f ? value : -0x1p33f;
  const int64_t sum = __builtin_llrintf(value) + offset;
  return static_cast<I32>(sum < INT32_MIN ? INT32_MIN : sum > INT32_MAX ? INT32_MAX : sum);
}

// Stores four vectors in order, saturating to the byte type.
template <class Byte>
inline void store_bytes(Byte* out, const I32 (&values)[4]) {
  constexpr I32 lo = Byte(-1) < 0 ? -128 : 0, hi = lo + 255;
  for (int i = 0; i < 4; ++i) {
    const I32 raised = values[i] < lo ? lo : values[i];
    out[i] = static_cast<Byte>(raised > hi ? hi : raised);
  }
}

}  // namespace opbench::scalar
