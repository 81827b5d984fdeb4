#pragma once

#include <random>

#include "standalone/call.h"

namespace opbench::standalone {

struct Channels {
  Buffer scales, zero_points;
};

// Makes random inputs. With `awkward` it mixes in edge values and absurd scales.
class Generator {
 public:
  explicit Generator(bool awkward) : awkward_(awkward) {}

  Buffer floats(size_t count, double size, bool with_nan);
  Buffer floats(size_t count, double size, bool with_nan, FloatType type);
  Channels channels(QType type, size_t count);
  Buffer bytes(size_t count);
  double scale(bool may_be_absurd);
  int32_t zero_point(QType type);
  Affine affine(QType type, bool may_be_absurd) { return {scale(may_be_absurd), zero_point(type)}; }
  size_t between(size_t least, size_t most) { return least + random_() % (most - least + 1); }

 private:
  bool awkward_;
  std::mt19937 random_{0};
};

}  // namespace opbench::standalone
