// The kernels behind one uniform interface, so that checking, dumping and timing each take a loop.
#pragma once

#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "types.h"

namespace opbench::standalone {

// Exactly as large as asked, so that a sanitizer sees any access past the end.
class Buffer {
 public:
  explicit Buffer(size_t bytes) : data_(new uint8_t[bytes]), bytes_(bytes) {}

  template <class T = uint8_t>
  T* as() const {
    return reinterpret_cast<T*>(data_.get());
  }
  size_t bytes() const { return bytes_; }

 private:
  std::shared_ptr<uint8_t[]> data_;
  size_t bytes_;
};

// One call: tests/kernels/test_standalone.py knows what each operation's numbers and inputs mean.
struct Call {
  std::string operation;
  QType type;
  std::vector<double> numbers;
  std::vector<Buffer> inputs;
  std::function<Buffer()> run;
};

// Makes calls on random data. With `awkward` it mixes in edge values and absurd scales.
class Generator {
 public:
  explicit Generator(bool awkward) : awkward_(awkward) {}

  Call quantize(QType type, ChannelLayout layout);
  Call dequantize(QType type, ChannelLayout layout);
  Call channel_ranges(ChannelLayout layout);
  Call histogram(size_t count, size_t bins);
  Call unary(const std::string& name, QType type, size_t count);
  Call binary(const std::string& name, QType type, size_t count);
  Call broadcast(size_t count, size_t repeats, bool repeats_fastest);
  Call pool(QType type, PoolShape shape);

  size_t between(size_t least, size_t most) { return least + random_() % (most - least + 1); }

 private:
  Buffer floats(size_t count, double scale, bool with_nan);
  Buffer bytes(size_t count);
  double scale(bool may_be_absurd);
  int32_t zero_point(QType type);
  Call conversion(const char* name, QType type, ChannelLayout layout);

  bool awkward_;
  std::mt19937 random_{0};
};

}  // namespace opbench::standalone
