// The kernels behind one uniform interface, so that checking, dumping and timing each take a loop.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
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

template <class T>
Buffer copy_of(const std::vector<T>& values) {
  const Buffer buffer(values.size() * sizeof(T));
  std::copy(values.begin(), values.end(), buffer.as<T>());
  return buffer;
}

Buffer joined(const std::vector<Buffer>& parts);

std::string in_hex(const Buffer& buffer);

// A Python value, written as JSON. A number converts to one by itself, and must be finite.
struct Argument {
  Argument() = default;
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Argument(Number number) : json(digits_of(static_cast<double>(number))) {}

  std::string json;

 private:
  static std::string digits_of(double number);
};

Argument none();
Argument label(const std::string& text);
Argument list(const std::vector<Argument>& items);

// A NumPy array in C order. Without a shape it has one dimension.
Argument array(const Buffer& values, const char* dtype, const std::vector<Argument>& shape = {-1});

// An object of the class that has this name in opbench.kernels.reference.
Argument instance(const char* class_name, const std::vector<Argument>& arguments);

// A one-dimensional Quantized with one scale and zero point.
Argument quantized(const Buffer& values, QType type, Affine affine);

// `run` must give the bytes of `opbench.kernels.reference.FUNCTION(*arguments)`.
// tests/kernels/test_standalone.py checks that, and has the few functions that need adapting.
struct Call {
  std::string function;
  std::vector<Argument> arguments;
  std::function<Buffer()> run;
};

const char* name_of(QType type);
const char* name_of(FloatType type);

// The name of the NumPy dtype that holds the values.
const char* storage_of(QType type);

inline size_t count_of(ChannelLayout layout) {
  return layout.outer * layout.channels * layout.inner;
}

inline std::vector<Argument> shape_of(ChannelLayout layout) {
  return {layout.outer, layout.channels, layout.inner};
}

}  // namespace opbench::standalone
