// The block formats. _blocks.py checks the arguments and makes the arrays.
#include "dispatch.h"
#include "thread_pool.h"

namespace opbench {
namespace {

using BlockKernel = decltype(KernelTable::quantize_blocks) KernelTable::*;

// A block has at least two values.
void run(BlockKernel kernel, const BlockPlan& plan, size_t blocks) {
  const KernelTable& table = exact_table(plan.length / 2);
  const KernelTable& for_twos = plan.length == kShortBlock ? exact_table(kShortBlock) : table;
  record_trace(for_twos, "tiles of blocks");
  parallel_for(blocks, kStreamingGrain / 2 / plan.length + 1, [&](Span span) {
    const size_t left_over = &for_twos == &table ? 0 : (span.end - span.begin) % 2;
    (for_twos.*kernel)(plan, {span.begin, span.end - left_over});
    if (left_over) (table.*kernel)(plan, {span.end - 1, span.end});
  });
}

bool has_byte_scales(BlockFormat format) { return format >= BlockFormat::mxfp8; }

size_t scale_width(const BlockPlan& plan) {
  return has_byte_scales(plan.format) ? 1 : width_of(plan.scale_type);
}

}  // namespace
}  // namespace opbench

#ifdef OPBENCH_PYTHON

#include "python/bindings.h"

namespace opbench::python {
namespace {

// The memory of an array in C order that must have exactly this size.
void* memory_of(nb::handle source, size_t bytes) {
  auto* array = reinterpret_cast<PyArrayObject*>(source.ptr());
  if (PyArray_Check(source.ptr()) && PyArray_ISCARRAY_RO(array) &&
      static_cast<size_t>(PyArray_NBYTES(array)) == bytes) {
    return PyArray_DATA(array);
  }
  throw nb::value_error("the blocks' arrays do not fit each other");
}

template <BlockKernel Kernel>
void convert(int format, size_t blocks, size_t length, bool is_packed, bool rounds_scales_up,
             float tensor_scale, nb::handle floats, int float_type, nb::handle values,
             nb::handle scales, int scale_type, nb::handle zero_points) {
  BlockPlan plan{
      BlockFormat(format),   length,  is_packed, rounds_scales_up,      tensor_scale, nullptr,
      FloatType(float_type), nullptr, nullptr,   FloatType(scale_type), nullptr};
  if (length < 2) throw nb::value_error("a block must have at least two values");
  const size_t count = blocks * length;
  plan.floats = memory_of(floats, count * width_of(plan.float_type));
  plan.values = static_cast<uint8_t*>(memory_of(values, is_packed ? count / 2 : count));
  plan.scales = memory_of(scales, blocks * scale_width(plan));
  if (!zero_points.is_none()) {
    plan.zero_points = static_cast<int32_t*>(memory_of(zero_points, blocks * sizeof(int32_t)));
  }
  const ReleaseGilIfLarge released(count);
  run(Kernel, plan, blocks);
}

void define_functions(nb::module_& module) {
  define(module, "quantize_blocks", convert<&KernelTable::quantize_blocks>);
  define(module, "dequantize_blocks", convert<&KernelTable::dequantize_blocks>);
}

const Bindings bindings(define_functions);

}  // namespace
}  // namespace opbench::python

#else

#include "standalone/family.h"

namespace opbench::standalone {
namespace {

struct Names {
  const char *format, *values, *scales;
};

// Null stands for the type of the floats.
constexpr Names kNames[] = {{"int8", "int8", nullptr},
                            {"int4", "int8", nullptr},
                            {"uint8", "uint8", nullptr},
                            {"uint4", "uint8", nullptr},
                            {"fp8_e4m3", "float8_e4m3fn", "float32"},
                            {"fp8_e5m2", "float8_e5m2", "float32"},
                            {"mxfp8", "float8_e4m3fn", "float8_e8m0fnu"},
                            {"mxfp4", "uint8", "float8_e8m0fnu"},
                            {"nvfp4", "uint8", "float8_e4m3fn"}};
constexpr size_t kFormats = std::size(kNames);

bool has_zero_points(BlockFormat format) {
  return format == BlockFormat::uint8 || format == BlockFormat::uint4;
}

BlockPlan random_plan(Generator& make, size_t code, FloatType type, size_t length) {
  const auto format = static_cast<BlockFormat>(code);
  const bool may_pack = format == BlockFormat::int4 || format == BlockFormat::uint4;
  BlockPlan plan{};
  plan.format = format;
  plan.is_packed = format >= BlockFormat::mxfp4 || (may_pack && make.between(0, 1));
  plan.length = length + (plan.is_packed || length == 1 ? length % 2 : 0);
  const bool is_mx = format == BlockFormat::mxfp8 || format == BlockFormat::mxfp4;
  plan.rounds_scales_up = is_mx && make.between(0, 1);
  plan.tensor_scale = format == BlockFormat::nvfp4 ? static_cast<float>(make.scale(false)) : 1;
  plan.float_type = type;
  plan.scale_type = kNames[code].scales ? FloatType::float32 : type;
  return plan;
}

size_t value_bytes(const BlockPlan& plan, size_t blocks) {
  return blocks * plan.length / (plan.is_packed ? 2 : 1);
}

Argument tensor_scale_of(const BlockPlan& plan) {
  return plan.format == BlockFormat::nvfp4 ? Argument(plan.tensor_scale) : none();
}

// Gives the values, the scales, and any zero points that the kernel chose.
Call quantize_call(Generator& make, BlockPlan given, size_t blocks) {
  const Buffer x = make.floats(blocks * given.length, make.scale(true), true, given.float_type);
  const auto run_once = [=] {
    const Buffer values(value_bytes(given, blocks)), scales(blocks * scale_width(given));
    const Buffer zero_points(has_zero_points(given.format) ? blocks * sizeof(int32_t) : 0);
    BlockPlan plan = given;
    plan.floats = x.as(), plan.values = values.as(), plan.scales = scales.as();
    if (zero_points.bytes()) plan.zero_points = zero_points.as<int32_t>();
    run(&KernelTable::quantize_blocks, plan, blocks);
    return joined({values, scales, zero_points});
  };
  return {"quantize_blocks",
          {array(x, name_of(given.float_type)), label(kNames[size_t(given.format)].format),
           given.length, label(given.rounds_scales_up ? "rceil" : "floor"), tensor_scale_of(given),
           given.is_packed && !has_byte_scales(given.format)},
          run_once};
}

Call dequantize_call(Generator& make, BlockPlan given, size_t blocks) {
  const Names names = kNames[size_t(given.format)];
  const Buffer values = make.bytes(value_bytes(given, blocks));
  const Buffer scales = has_byte_scales(given.format)
                            ? make.bytes(blocks)
                            : make.floats(blocks, make.scale(true), true, given.scale_type);
  std::vector<int32_t> points(has_zero_points(given.format) ? blocks : 0);
  for (int32_t& each : points) each = make.zero_point(QType::quint8);
  const Buffer zero_points = copy_of(points);
  const auto run_once = [=] {
    const Buffer out(blocks * given.length * width_of(given.float_type));
    BlockPlan plan = given;
    plan.floats = out.as(), plan.values = values.as(), plan.scales = scales.as();
    if (zero_points.bytes()) plan.zero_points = zero_points.as<int32_t>();
    run(&KernelTable::dequantize_blocks, plan, blocks);
    return out;
  };
  const Argument stored =
      instance("Blocks", {array(values, given.is_packed ? "uint8" : names.values),
                          array(scales, names.scales ? names.scales : name_of(given.scale_type)),
                          points.empty() ? none() : array(zero_points, "int32"),
                          label(names.format), given.is_packed, tensor_scale_of(given)});
  return {"dequantize_blocks", {stored, label(name_of(given.float_type))}, run_once};
}

// The count is first a block's length, and then the number of blocks.
void checked_calls(Generator& make, size_t count, const Check& check) {
  for (size_t format = count % 3; format<kFormats; format += count> kLongestTail ? 1 : 3) {
    const auto type = static_cast<FloatType>(make.between(0, 2));
    const size_t many = count > kLongestTail ? 300 : count % 20 + 1;
    for (const auto& [length, blocks] : {std::pair{count, size_t{3}}, {16 << count % 2, many}}) {
      const BlockPlan plan = random_plan(make, format, type, length);
      check(quantize_call(make, plan, blocks));
      check(dequantize_call(make, plan, blocks));
    }
  }
}

void threaded_calls(Generator& make, const Check& check) {
  const BlockPlan plan = random_plan(make, size_t(BlockFormat::nvfp4), FloatType::bfloat16, 16);
  check(quantize_call(make, plan, 33'001));
  check(dequantize_call(make, plan, 33'001));
}

void timed_calls(Generator& make, const Time& time) {
  for (size_t format = 0; format < kFormats; ++format) {
    const BlockPlan plan = random_plan(make, format, FloatType::bfloat16, 32);
    const Params params{{"format", kNames[format].format}, {"block", "32"}};
    time("QuantizeBlocks", params, quantize_call(make, plan, kTimedCount / 32));
    time("DequantizeBlocks", params, dequantize_call(make, plan, kTimedCount / 32));
  }
}

const Family family(checked_calls, threaded_calls, timed_calls);

}  // namespace
}  // namespace opbench::standalone

#endif
