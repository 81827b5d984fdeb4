#include "standalone/call.h"

#include <cstdio>
#include <utility>

namespace opbench::standalone {
namespace {

Argument from_json(std::string json) {
  Argument argument;
  argument.json = std::move(json);
  return argument;
}

}  // namespace

Buffer joined(const std::vector<Buffer>& parts) {
  std::vector<uint8_t> all;
  for (const Buffer& part : parts) all.insert(all.end(), part.as(), part.as() + part.bytes());
  return copy_of(all);
}

std::string in_hex(const Buffer& buffer) {
  std::string text(2 * buffer.bytes(), '0');
  for (size_t i = 0; i < buffer.bytes(); ++i) {
    text[2 * i] = "0123456789abcdef"[buffer.as()[i] >> 4];
    text[2 * i + 1] = "0123456789abcdef"[buffer.as()[i] & 15];
  }
  return text;
}

std::string Argument::digits_of(double number) {
  char digits[32];
  std::snprintf(digits, sizeof digits, "%.17g", number);
  return digits;
}

Argument none() { return from_json("null"); }

Argument label(const std::string& text) { return from_json('"' + text + '"'); }

Argument list(const std::vector<Argument>& items) {
  std::string all;
  for (const Argument& item : items) all += (all.empty() ? "" : ",") + item.json;
  return from_json('[' + all + ']');
}

Argument array(const Buffer& values, const char* dtype, const std::vector<Argument>& shape) {
  return from_json("{\"array\":" + list({label(in_hex(values)), label(dtype), list(shape)}).json +
                   '}');
}

Argument instance(const char* class_name, const std::vector<Argument>& arguments) {
  return from_json('{' + label(class_name).json + ':' + list(arguments).json + '}');
}

Argument quantized(const Buffer& values, QType type, Affine affine) {
  return instance("Quantized", {array(values, storage_of(type)), affine.scale, affine.zero_point});
}

const char* name_of(QType type) {
  if (type == QType::qint32) return "qint32";
  return type == QType::qint8 ? "qint8" : "quint8";
}

const char* name_of(FloatType type) {
  return type == FloatType::float32   ? "float32"
         : type == FloatType::float16 ? "float16"
                                      : "bfloat16";
}

const char* storage_of(QType type) {
  if (type == QType::qint32) return "int32";
  return type == QType::qint8 ? "int8" : "uint8";
}

}  // namespace opbench::standalone
