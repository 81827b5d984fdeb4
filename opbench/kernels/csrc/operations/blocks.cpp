// The block formats. _blocks.py checks the arguments and makes the arrays.
#include "dispatch.h"
#include "named.h"
#include "thread_pool.h"

namespace opbench {
namespace {

using BlockKernel = decltype(KernelTable::quantize_blocks) KernelTable::*;

constexpr BlockFormat kFormats[] = {{"int8", Scaling::integer, Element::integer, -128, 127},
                                    {"int4", Scaling::integer, Element::integer, -8, 7},
                                    {"uint8", Scaling::integer, Element::integer, 0, 255},
                                    {"uint4", Scaling::integer, Element::integer, 0, 15},
                                    {"fp8_e4m3", Scaling::fp8, Element::e4m3},
                                    {"fp8_e5m2", Scaling::fp8, Element::e5m2},
                                    {"mxfp8", Scaling::mx, Element::e4m3},
                                    {"mxfp4", Scaling::mx, Element::e2m1},
                                    {"nvfp4", Scaling::nvfp4, Element::e2m1}};

// A block's row has at least two values.
void run(BlockKernel kernel, const BlockPlan& plan, size_t blocks) {
  const KernelTable& table = exact_table(plan.length / 2);
  const bool is_in_twos = plan.length == kShortBlock && plan.height == 1;
  const KernelTable& for_twos = is_in_twos ? exact_table(kShortBlock) : table;
  record_trace(for_twos, "tiles of blocks");
  parallel_for(blocks, kStreamingGrain / 2 / plan.length / plan.height + 1, [&](Span span) {
    const size_t left_over = &for_twos == &table ? 0 : (span.end - span.begin) % 2;
    (for_twos.*kernel)(plan, {span.begin, span.end - left_over});
    if (left_over) (table.*kernel)(plan, {span.end - 1, span.end});
  });
}

bool has_byte_scales(const BlockFormat& format) {
  return format.scaling == Scaling::mx || format.scaling == Scaling::nvfp4;
}

size_t scale_width(const BlockPlan& plan) {
  return has_byte_scales(plan.format) ? 1 : width_of(plan.scale_type);
}

}  // namespace
}  // namespace opbench

#ifdef OPBENCH_PYTHON

#include "python/bindings.h"

namespace opbench::python {
namespace {

template <BlockKernel Kernel>
void convert(const char* format, size_t blocks, size_t length, size_t height, size_t across,
             bool is_packed, bool rounds_scales_up, bool has_scales, float least_scale,
             int float_type, int scale_type, float tensor_scale, nb::handle floats,
             nb::handle values, nb::handle scales, nb::handle zero_points) {
  BlockPlan plan{
      named(kFormats, format), length,     height,      across,       is_packed,
      rounds_scales_up,        has_scales, least_scale, tensor_scale, FloatType(float_type),
      FloatType(scale_type)};
  if (length < 2) throw nb::value_error("a block must have at least two values");
  const size_t count = blocks * length * height;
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

bool has_zero_points(const BlockFormat& format) { return format.highest > 0 && format.lowest == 0; }

const char* value_type_of(const BlockPlan& plan) {
  if (plan.format.element == Element::e4m3) return "float8_e4m3fn";
  if (plan.format.element == Element::e5m2) return "float8_e5m2";
  return plan.format.lowest < 0 && !plan.is_packed ? "int8" : "uint8";
}

const char* scale_type_of(const BlockPlan& plan) {
  if (plan.format.scaling == Scaling::mx) return "float8_e8m0fnu";
  return plan.format.scaling == Scaling::nvfp4 ? "float8_e4m3fn" : name_of(plan.scale_type);
}

// Some plans have blocks of two rows, and some have scales of another type than the floats'.
BlockPlan random_plan(Generator& make, const BlockFormat& format, FloatType type, size_t length,
                      size_t across, bool is_plain) {
  BlockPlan plan{};
  plan.format = format, plan.across = across, plan.float_type = type;
  const bool may_pack = format.highest - format.lowest == 15;
  plan.is_packed = format.element == Element::e2m1 || (may_pack && make.between(0, 1));
  plan.length = length + (plan.is_packed || length == 1 ? length % 2 : 0);
  plan.height = is_plain ? 1 : make.between(1, 2);
  plan.rounds_scales_up = format.scaling == Scaling::mx && make.between(0, 1);
  plan.tensor_scale = format.scaling == Scaling::nvfp4 ? static_cast<float>(make.scale(false)) : 1;
  const bool keeps_type = format.scaling == Scaling::integer && (is_plain || make.between(0, 1));
  plan.scale_type = keeps_type ? type : FloatType::float32;
  plan.least_scale = !keeps_type ? 0x1p-23f : type == FloatType::float16 ? 0x1p-14f : 0x1p-126f;
  return plan;
}

size_t value_bytes(const BlockPlan& plan, size_t blocks) {
  return blocks * plan.height * plan.length / (plan.is_packed ? 2 : 1);
}

Argument tensor_scale_of(const BlockPlan& plan) {
  return plan.format.scaling == Scaling::nvfp4 ? Argument(plan.tensor_scale) : none();
}

// Gives the values, the scales, and any zero points that the kernel chose.
Call quantize_call(Generator& make, BlockPlan given, size_t blocks) {
  const Buffer x =
      make.floats(blocks * given.height * given.length, make.scale(true), true, given.float_type);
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
          {array(x, name_of(given.float_type), {given.height, -1}), label(given.format.name),
           list({given.height, given.length}), label(given.rounds_scales_up ? "rceil" : "floor"),
           tensor_scale_of(given), given.is_packed,
           given.least_scale == 0x1p-23f && given.format.highest ? label("float32") : none()},
          run_once};
}

Call dequantize_call(Generator& make, BlockPlan given, size_t blocks) {
  const Buffer values = make.bytes(value_bytes(given, blocks));
  if (given.format.highest - given.format.lowest == 15 && !given.is_packed) {
    for (size_t i = 0; i < values.bytes(); ++i)
      values.as()[i] = uint8_t(values.as()[i] % 16 + given.format.lowest);
  }
  const Buffer scales = has_byte_scales(given.format)
                            ? make.bytes(blocks)
                            : make.floats(blocks, make.scale(true), true, given.scale_type);
  std::vector<int32_t> points(has_zero_points(given.format) ? blocks : 0);
  for (int32_t& each : points) each = make.zero_point(QType::quint8);
  const Buffer zero_points = copy_of(points);
  const auto run_once = [=] {
    const Buffer out(blocks * given.height * given.length * width_of(given.float_type));
    BlockPlan plan = given;
    plan.floats = out.as(), plan.values = values.as(), plan.scales = scales.as();
    if (zero_points.bytes()) plan.zero_points = zero_points.as<int32_t>();
    run(&KernelTable::dequantize_blocks, plan, blocks);
    return out;
  };
  const Argument stored =
      instance("Blocks", {array(values, value_type_of(given), {given.height, -1}),
                          array(scales, scale_type_of(given), {1, -1}),
                          points.empty() ? none() : array(zero_points, "int32", {1, -1}),
                          label(given.format.name), given.is_packed, tensor_scale_of(given),
                          list({given.height, given.length})});
  return {"dequantize_blocks", {stored, label(name_of(given.float_type))}, run_once};
}

// The count is first a block's length, and then the number of blocks.
void checked_calls(Generator& make, size_t count, const Check& check) {
  const size_t step = count > kLongestTail ? 1 : 3;
  for (size_t format = count % step; format < std::size(kFormats); format += step) {
    const auto type = static_cast<FloatType>(make.between(0, 2));
    const size_t many = count > kLongestTail ? 300 : count % 20 + 1;
    for (const auto& [length, blocks] : {std::pair{count, size_t{3}}, {16 << count % 2, many}}) {
      const BlockPlan plan = random_plan(make, kFormats[format], type, length, blocks, false);
      check(quantize_call(make, plan, blocks));
      check(dequantize_call(make, plan, blocks));
    }
  }
}

void threaded_calls(Generator& make, const Check& check) {
  const BlockPlan plan =
      random_plan(make, named(kFormats, "nvfp4"), FloatType::bfloat16, 16, 33'001, true);
  check(quantize_call(make, plan, 33'001));
  check(dequantize_call(make, plan, 33'001));
}

void timed_calls(Generator& make, const Time& time) {
  for (const BlockFormat& format : kFormats) {
    const BlockPlan plan =
        random_plan(make, format, FloatType::bfloat16, 32, kTimedCount / 32, true);
    const Params params{{"format", format.name}, {"block", "32"}};
    time("QuantizeBlocks", params, quantize_call(make, plan, kTimedCount / 32));
    time("DequantizeBlocks", params, dequantize_call(make, plan, kTimedCount / 32));
  }
}

const Family family(checked_calls, threaded_calls, timed_calls);

}  // namespace
}  // namespace opbench::standalone

#endif
