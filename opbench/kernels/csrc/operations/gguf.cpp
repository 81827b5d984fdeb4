// The GGUF types. _gguf_types.py checks the arguments.
#include <atomic>

#include "dispatch.h"
#include "named.h"
#include "thread_pool.h"

namespace opbench {
namespace {

using GgufKernel = decltype(KernelTable::quantize_gguf) KernelTable::*;

bool run(GgufKernel kernel, const GgufPlan& plan, size_t blocks) {
  const KernelTable& table = exact_table(SIZE_MAX);
  const size_t length = kGgufTypes[plan.type].length;
  const bool searches = kernel == &KernelTable::quantize_gguf && length > 32;
  record_trace(table, searches ? "a search in each lane" : "no search");
  std::atomic<bool> is_finite = true;
  parallel_for(blocks, searches ? 256 : kStreamingGrain / 2 / length, [&](Span span) {
    if (!(table.*kernel)(plan, span)) is_finite = false;
  });
  return is_finite;
}

}  // namespace
}  // namespace opbench

#ifdef OPBENCH_PYTHON

#include "python/bindings.h"

namespace opbench::python {
namespace {

template <GgufKernel Kernel>
bool convert(const char* name, size_t count, int float_type, nb::handle floats, nb::handle data,
             nb::handle importance) {
  const GgufType& type = named(kGgufTypes, name);
  const size_t blocks = count / type.length, row = importance.is_none() ? 0 : nb::len(importance);
  const GgufPlan plan{size_t(&type - kGgufTypes),
                      FloatType(float_type),
                      memory_of(floats, count * width_of(FloatType(float_type))),
                      static_cast<uint8_t*>(memory_of(data, blocks * type.bytes)),
                      row ? static_cast<float*>(memory_of(importance, row * 4)) : nullptr,
                      row / type.length};
  const ReleaseGilIfLarge released(count);
  return run(Kernel, plan, blocks);
}

const Bindings bindings([](nb::module_& module) {
  define(module, "quantize_gguf", convert<&KernelTable::quantize_gguf>);
  define(module, "dequantize_gguf", convert<&KernelTable::dequantize_gguf>);
});

}  // namespace
}  // namespace opbench::python

#else

#include "standalone/family.h"

namespace opbench::standalone {
namespace {

// Gives `use` a call that quantizes one row, and a call that dequantizes one.
void both_calls(Generator& make, size_t index, size_t blocks, const Time& use) {
  const GgufType type = kGgufTypes[index];
  const size_t count = blocks * type.length;
  const auto kind = FloatType(make.between(0, 2));
  const double size = std::min(make.scale(true), kind == FloatType::float16 ? 1e3 : 1e37);
  const Buffer x = Generator(false).floats(count, size, false, kind);
  const Buffer data = make.bytes(blocks * type.bytes);
  std::vector<float> weights(type.length > 32 && blocks < 20 && blocks % 2 ? count : 0);
  for (float& each : weights) each = float(make.between(0, 9));
  const auto convert = [=](GgufKernel kernel, Buffer floats, Buffer bytes) {
    const float* given = weights.empty() ? nullptr : weights.data();
    run(kernel, {index, kind, floats.as(), bytes.as(), given, blocks}, blocks);
    return kernel == &KernelTable::quantize_gguf ? bytes : floats;
  };
  const auto encode = [=] { return convert(&KernelTable::quantize_gguf, x, Buffer(data.bytes())); };
  const auto decode = [=] {
    return convert(&KernelTable::dequantize_gguf, Buffer(x.bytes()), data);
  };
  const Argument name = label(type.name), floats = array(x, name_of(kind));
  const Argument importance = weights.empty() ? none() : array(copy_of(weights), "float32");
  const Params params{{"type", type.name}, {"dtype", name_of(kind)}};
  use("QuantizeGGUF", params, {"quantize_gguf", {floats, name, importance}, encode});
  use("DequantizeGGUF", params,
      {"dequantize_gguf", {array(data, "uint8"), name, label(name_of(kind))}, decode});
}

void checked_calls(Generator& make, size_t count, const Check& check) {
  const size_t blocks = count > kLongestTail ? count / 17 : count % 19 + 1;
  both_calls(make, count % std::size(kGgufTypes), blocks,
             [&](auto&, auto&, auto& call) { check(call); });
}

void threaded_calls(Generator& make, const Check& check) { checked_calls(make, kLongCount, check); }

void timed_calls(Generator& make, const Time& time) {
  for (size_t index = 0; index < std::size(kGgufTypes); ++index)
    both_calls(make, index, kTimedCount / kGgufTypes[index].length, time);
}

const Family family(checked_calls, threaded_calls, timed_calls);

}  // namespace
}  // namespace opbench::standalone

#endif
