// Conversions of float16 for CPUs that have no instruction for them. They are static, so that each
// instruction set keeps its own copy.
#pragma once

#include <cstdint>
#include <cstring>

namespace opbench {

static inline float from_float16(uint16_t half) {
  const uint32_t size = half & 0x7fffu;
  const uint32_t bits = (size << 13) + (size >= 0x7c00 ? 224u << 23 : 112u << 23);
  float value = static_cast<float>(size) * 0x1p-24f;
  if (size >= 0x400) std::memcpy(&value, &bits, sizeof value);
  return half & 0x8000 ? -value : value;
}

static inline uint16_t to_float16(float value) {
  uint32_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  const uint32_t sign = bits >> 16 & 0x8000, size = bits & 0x7fffffff;
  constexpr uint32_t kOverflows = 0x477ff000, kLeastNormal = 113u << 23;
  uint32_t half = (size - (112u << 23) + 0xfff + (size >> 13 & 1)) >> 13;
  if (size >= kOverflows) half = size > 0x7f800000 ? 0x7e00 : 0x7c00;
  if (size < kLeastNormal) half = uint32_t(__builtin_lrintf(__builtin_fabsf(value) * 0x1p24f));
  return static_cast<uint16_t>(sign | half);
}

}  // namespace opbench
