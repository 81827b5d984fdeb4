// The largest size on each side of 0 in each block of a tile. Floats are compared as integers of
// their own width, so a vector takes twice as many 16-bit ones. NaN comes out on top.
#pragma once

#include "kernels/block_tiles.h"

namespace opbench::OPBENCH_TARGET {

enum class Side { both, above, below };

template <class Type>
class BlockExtremes {
  using Stored = typename Type::Stored;
  static constexpr bool kIsNarrow = sizeof(Stored) == 2;
  static constexpr size_t kWidth = sizeof(I32) / sizeof(Stored);
  static auto zeros() {
    if constexpr (kIsNarrow) {
      return I16{};
    } else {
      return I32{};
    }
  }

 public:
  template <Side Which>
  [[gnu::flatten]] static void find(const Stored* x, size_t length, size_t blocks, int32_t* sizes) {
    size_t first = 0;
    // Whole groups of the usual short blocks need no loop.
    for (; kLanes > 1 && length == 16 && first + kLanes <= blocks; first += kLanes) {
      store(sizes + first, of_group<Which, 16>(x + first * 16));
    }
    for (; kLanes > 1 && length == 32 && first + kLanes <= blocks; first += kLanes) {
      store(sizes + first, of_group<Which, 32>(x + first * 32));
    }
    for (; first < blocks; first += kLanes) {
      // Spare lanes repeat the last block, since zeros would send the tile down a slower path.
      decltype(zeros()) found[kLanes];
      for (size_t lane = 0; lane < kLanes; ++lane) {
        found[lane] = lane == 0 || first + lane < blocks
                          ? of_block<Which>(x + (first + lane) * length, length)
                          : found[lane - 1];
      }
      store(sizes + first, folded<kLanes>([&](size_t lane) { return found[lane]; }));
    }
  }

 private:
  // A value on the wrong side of 0 gives a negative key.
  template <Side Which>
  static auto keys(const Stored* from) {
    constexpr uint32_t kSigns = kIsNarrow ? 0x80008000 : 0x80000000;
    const U32 bits = load<U32>(from);
    const U32 key = Which == Side::both    ? bits & ~kSigns
                    : Which == Side::below ? bits ^ kSigns
                                           : bits;
    return as<decltype(zeros())>(key);
  }

  template <Side Which>
  static auto of_block(const Stored* x, size_t length) {
    if (length < kWidth) {
      Stored padded[kWidth] = {};
      std::memcpy(padded, x, length * sizeof(Stored));
      return keys<Which>(padded);
    }
    auto even = keys<Which>(x), odd = keys<Which>(x + length - kWidth);
    size_t at = kWidth;
    for (; at + 2 * kWidth <= length; at += 2 * kWidth) {
      even = max(even, keys<Which>(x + at));
      odd = max(odd, keys<Which>(x + at + kWidth));
    }
    if (at + kWidth < length) even = max(even, keys<Which>(x + at));
    return max(even, odd);
  }

  template <Side Which, size_t Length>
  static I32 of_group(const Stored* x) {
    constexpr size_t kUnit = Length < kWidth ? kWidth : Length;
    return folded<kLanes * Length / kUnit>(
        [=](size_t i) { return of_block<Which>(x + i * kUnit, kUnit); });
  }

  template <size_t Count, class Vector>
  static I32 folded(Vector vector) {
    const I32 largest = fold_each<decltype(zeros()), Count>(vector);
    if constexpr (kIsNarrow) {
      const I32 either = max(max(largest >> 16, I32(U32(largest) << 16) >> 16), I32{});
      Stored narrow[kLanes];
      store_low_halves(reinterpret_cast<uint8_t*>(narrow), U32(either));
      return bits_of(Type::read(narrow));
    }
    return max(largest, I32{});
  }
};

}  // namespace opbench::OPBENCH_TARGET
