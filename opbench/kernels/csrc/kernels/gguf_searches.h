// The K-quants' searches for scales. Each lane has a block of its own, so every sum keeps the order
// of docs/numerics.md.
#pragma once

#include "kernels/floats.h"

namespace opbench::OPBENCH_TARGET {

constexpr float kTiny = 1e-15f;

inline F32 all(float value) { return splat<F32>(value); }
inline F32 size_of(F32 value) { return from_bits(size_bits(value)); }

// Rounds half to even below 2^22. Beyond that, ggml's bytes depend on just this wrapping.
inline I32 nearest(F32 value) { return (bits_of(value + 0x1.8p23f) & 0x7fffff) - 0x400000; }

inline I32 nearest(F32 value, int lowest, int highest) {
  return min(max(nearest(value), splat<I32>(lowest)), splat<I32>(highest));
}

// The first value of the largest size, or +0. None may be NaN.
inline F32 peak_of(const F32* x, size_t count) {
  I32 peak{}, largest{};
  for (size_t i = 0; i < count; largest = max(largest, size_bits(x[i++])))
    peak = size_bits(x[i]) > largest ? bits_of(x[i]) : peak;
  return from_bits(peak);
}

// The values are near scale * level + low, where a level is nearest(factor * (x - base)).
struct Fit {
  F32 scale, low, factor, base;
};

struct Trials {
  float first, step;
  int count;
};

inline Fit search_with_min(const F32* x, const F32* w, int top, Trials trials) {
  F32 low{}, high = x[0], sum_w{}, sum_x{}, levels[32];
  for (size_t i = 0; i < 32; ++i) {
    low = select(x[i] < low, x[i], low), high = select(x[i] > high, x[i], high);
    sum_w = sum_w + w[i], sum_x = sum_x + w[i] * x[i];
  }
  const auto error_of = [&](F32 scale, F32 offset) {
    F32 error{};
    for (size_t i = 0; i < 32; ++i) {
      const F32 miss = scale * levels[i] + offset - x[i];
      error = error + w[i] * (miss * miss);
    }
    return error;
  };
  const F32 first = select(high == low, F32{}, all(float(top)) / (high - low));
  Fit best{select(high == low, F32{}, 1.f / first), low, first, low};
  for (size_t i = 0; i < 32; ++i) levels[i] = to_float(nearest(first * (x[i] - low), 0, top));
  F32 least = select(high == low, F32{}, error_of(best.scale, low));
  for (int trial = 0; trial < trials.count; ++trial) {
    const F32 factor =
        all(trials.first + trials.step * float(trial) + float(top)) / (high - best.low);
    F32 q{}, qq{}, qx{};
    for (size_t i = 0; i < 32; ++i) {
      levels[i] = to_float(nearest(factor * (x[i] - best.low), 0, top));
      const F32 weighted = w[i] * levels[i];
      q = q + weighted, qq = qq + weighted * levels[i], qx = qx + weighted * x[i];
    }
    const F32 det = sum_w * qq - q * q, free_offset = (qq * sum_x - q * qx) / det;
    const F32 scale = select(free_offset > F32{}, qx / qq, (sum_w * qx - sum_x * q) / det);
    const F32 offset = select(free_offset > F32{}, F32{}, free_offset),
              error = error_of(scale, offset);
    const auto wins = (det > F32{}) & (error < least);
    best = {select(wins, scale, best.scale), select(wins, offset, best.low),
            select(wins, factor, best.factor), select(wins, best.low, best.base)};
    least = select(wins, error, least);
  }
  return best;
}

inline Fit search_signed(const F32* x, const F32* w) {
  const F32 peak = peak_of(x, 16);
  F32 wx[16], best_gain{};
  for (size_t i = 0; i < 16; ++i) wx[i] = w[i] * x[i];
  Fit best{};
  for (int trial = 0; trial < 19; ++trial) {
    const int step = trial == 0 ? 0 : trial - 9 - (trial < 10);
    const F32 factor = all(-(32 + 0.1f * float(step))) / peak;
    F32 qx{}, qq{};
    for (size_t i = 0; i < 16; ++i) {
      const F32 level = clamp_floats(factor * x[i], all(-32), all(31)) + 0x1.8p23f - 0x1.8p23f;
      qx = qx + wx[i] * level, qq = qq + w[i] * level * level;
    }
    const F32 scale = select(qq == F32{}, F32{}, qx / qq);
    if (trial == 0) best.scale = scale, best.factor = factor, best_gain = scale * qx;
    if (trial == 0) continue;
    const auto wins = (qq > F32{}) & (qx * qx > best_gain * qq);
    best.scale = select(wins, scale, best.scale), best.factor = select(wins, factor, best.factor);
    best_gain = select(wins, scale * qx, best_gain);
  }
  // From this base, every value of a block of zeros is on the lowest level.
  const auto is_zero = size_of(peak) < all(kTiny);
  return {select(is_zero, F32{}, best.scale), F32{}, select(is_zero, all(1), best.factor),
          select(is_zero, all(32), F32{})};
}

// Gives eight numbers codes of 6 bits, and returns their scale. The weights `w` may be null.
inline F32 search_codes(const F32* x, const F32* w, I32* codes) {
  F32 largest{}, qx{}, qq{};
  for (size_t i = 0; i < 8; ++i) largest = select(x[i] > largest, x[i], largest);
  F32 factor = select(largest > F32{}, 63.f / largest, F32{});
  for (size_t i = 0; i < 8; ++i) codes[i] = nearest(factor * x[i]) & 255;
  if (!w) return largest / 63.f;
  const auto code = [](F32 value) { return min(nearest(value), splat<I32>(63)); };
  const auto error_of = [&](F32 tried, bool is_first) {
    F32 error{};
    for (size_t i = 0; i < 8; ++i) {
      const F32 miss = x[i] - 1.f / tried * to_float(is_first ? codes[i] : code(tried * x[i]));
      error = error + w[i] * miss * miss;
    }
    return error;
  };
  F32 least = error_of(factor, true);
  for (int step = -4; step <= 4; step += step == -1 ? 2 : 1) {
    const F32 tried = all(0.1f * float(step) + 63) / largest, error = error_of(tried, false);
    factor = select(error < least, tried, factor), least = select(error < least, error, least);
  }
  for (size_t i = 0; i < 8; ++i) {
    const F32 level = to_float(code(factor * x[i]));
    qx = qx + w[i] * x[i] * level, qq = qq + w[i] * level * level;
    codes[i] = truncate(level) & 255;
  }
  for (size_t visit = 0, i = 0; visit < 5 * 8; i = ++visit % 8) {
    const F32 old = to_float(codes[i]), wx = w[i] * x[i];
    const F32 rest_qx = qx - wx * old, rest_qq = qq - w[i] * old * old;
    const F32 level = to_float(code(x[i] * rest_qq / rest_qx));
    const F32 new_qx = rest_qx + wx * level, new_qq = rest_qq + w[i] * level * level;
    const auto wins = (rest_qx > F32{}) & (rest_qq > F32{}) & (size_of(level - old) > F32{}) &
                      (new_qx * new_qx * qq > qx * qx * new_qq);
    codes[i] = truncate(select(wins, level, old)) & 255;
    qx = select(wins, new_qx, qx), qq = select(wins, new_qq, qq);
  }
  for (size_t i = 0; i < 8; ++i) codes[i] = largest < all(kTiny) ? I32{} : codes[i];
  return select(largest < all(kTiny), F32{}, select(qq > F32{}, qx / qq, F32{}));
}

}  // namespace opbench::OPBENCH_TARGET
