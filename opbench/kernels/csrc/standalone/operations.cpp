#include "standalone/operations.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "binary.h"
#include "channel_ranges.h"
#include "expand.h"
#include "histogram.h"
#include "min_max.h"
#include "pool.h"
#include "qparams.h"
#include "quantize.h"
#include "unary.h"

namespace opbench::standalone {
namespace {

size_t count_of(ChannelLayout layout) { return layout.outer * layout.channels * layout.inner; }

size_t width_of(QType type) { return type == QType::qint32 ? 4 : 1; }

std::vector<double> as_numbers(std::initializer_list<size_t> sizes) {
  return {sizes.begin(), sizes.end()};
}

template <class T>
Buffer copy_of(const std::vector<T>& values) {
  const Buffer buffer(values.size() * sizeof(T));
  std::copy(values.begin(), values.end(), buffer.as<T>());
  return buffer;
}

}  // namespace

Buffer Generator::floats(size_t count, double size, bool with_nan) {
  constexpr float kEdges[] = {0.f,    -0.f,     .5f,       -.5f,    1.5f,     2.5f,
                              1e-45f, -1e-39f,  0x1p31f,   0x1p32f, -0x1p31f, 8388607.5f,
                              -3e38f, INFINITY, -INFINITY, NAN};
  const bool has_edges = awkward_ && between(0, 1);
  std::normal_distribution<double> normal;
  const Buffer buffer(count * sizeof(float));
  for (size_t i = 0; i < count; ++i) {
    const double value = std::clamp(normal(random_) * size, -3e38, 3e38);
    const bool is_edge = has_edges && between(0, 9) == 0;
    buffer.as<float>()[i] = is_edge ? kEdges[between(0, 14 + with_nan)] : static_cast<float>(value);
  }
  return buffer;
}

Buffer Generator::bytes(size_t count) {
  const bool is_extreme = awkward_ && between(0, 3) == 0;  // the largest sums
  const uint8_t extreme = between(0, 1) ? 0xff : 0x7f;
  const Buffer buffer(count);
  for (size_t i = 0; i < count; ++i) {
    buffer.as()[i] = is_extreme && between(0, 99) ? extreme : static_cast<uint8_t>(random_());
  }
  return buffer;
}

double Generator::scale(bool may_be_absurd) {
  constexpr double kAbsurd[] = {4e-39, 1e-37, 1e-20, 1e20, 2e38};
  if (!awkward_) return 0.04;
  if (may_be_absurd && between(0, 9) == 0) return static_cast<float>(kAbsurd[between(0, 4)]);
  return between(0, 3) ? static_cast<float>(1e-4 * static_cast<double>(between(1, 3000))) : 1;
}

int32_t Generator::zero_point(QType type) {
  if (type == QType::qint32) return static_cast<int32_t>(random_()) >> between(0, 31);
  return levels_of(type).min + static_cast<int32_t>(awkward_ ? between(0, 255) : 60);
}

// The inputs start with the scales and the zero points.
Call Generator::conversion(const char* name, QType type, ChannelLayout layout) {
  std::vector<float> scales(layout.channels);
  std::vector<int32_t> zero_points(layout.channels);
  const bool may_be_absurd = between(0, 3) == 0;
  for (float& each : scales) each = static_cast<float>(scale(may_be_absurd));
  for (int32_t& each : zero_points) each = zero_point(type);
  return {name,
          type,
          as_numbers({layout.outer, layout.channels, layout.inner}),
          {copy_of(scales), copy_of(zero_points)},
          {}};
}

Call Generator::quantize(QType type, ChannelLayout layout) {
  Call call = conversion("quantize", type, layout);
  const double spread = type == QType::qint32 && between(0, 1) ? 2e9 : 60;
  call.inputs.push_back(floats(count_of(layout), *call.inputs[0].as<float>() * spread, true));
  call.run = [type, layout, in = call.inputs] {
    std::vector<float> multipliers(layout.channels);
    for (size_t i = 0; i < layout.channels; ++i) multipliers[i] = 1.f / in[0].as<float>()[i];
    const Buffer out(count_of(layout) * width_of(type));
    opbench::quantize(in[2].as<float>(), out.as(), type,
                      {layout, multipliers.data(), in[1].as<int32_t>()});
    return out;
  };
  return call;
}

Call Generator::dequantize(QType type, ChannelLayout layout) {
  Call call = conversion("dequantize", type, layout);
  call.inputs.push_back(bytes(count_of(layout) * width_of(type)));
  call.run = [type, layout, in = call.inputs] {
    const Buffer out(count_of(layout) * sizeof(float));
    opbench::dequantize(in[2].as(), out.as<float>(), type,
                        {layout, in[0].as<float>(), in[1].as<int32_t>()});
    return out;
  };
  return call;
}

Call Generator::channel_ranges(ChannelLayout layout) {
  const Buffer x = floats(count_of(layout), scale(true), false);
  return {"channel_ranges",
          QType::quint8,
          as_numbers({layout.outer, layout.channels, layout.inner}),
          {x},
          [=] { return copy_of(opbench::channel_ranges(x.as<float>(), layout)); }};
}

// Observes two batches. Gives the counts, then each search's scale and zero point.
Call Generator::histogram(size_t count, size_t bins) {
  const double size = scale(true);
  const std::vector<Buffer> batches{floats(count, size, false), floats(count, 1.5 * size, false)};
  for (const Buffer& x : batches) *x.as<float>() = 0;  // at least one finite value
  return {"histogram", QType::quint8, as_numbers({bins}), batches, [=] {
            std::vector<double> found(bins);
            Range range = kEmptyRange;
            for (const Buffer& x : batches) {
              const auto [own, has_infinity] = finite_range(x.as<float>(), count);
              range = widen_histogram(found.data(), bins, range, own);
              if (count <= kFewValues / 4) {
                count_few(x.as<float>(), count, range, bins, found.data());
                continue;
              }
              const auto added = count_batch(x.as<float>(), count, has_infinity, range, bins);
              for (size_t bin = 0; bin < bins; ++bin) found[bin] += added[bin];
            }
            for (Search search : {Search::exact, Search::approximate}) {
              const KeptBins kept = search_range(found.data(), bins, search);
              const Qparams chosen = choose_qparams(range, bins, kept, {{0, 255}, false});
              found.insert(found.end(), {double{chosen.scale}, double(chosen.zero_point)});
            }
            return copy_of(found);
          }};
}

// Repeats `count` values along a new axis, either the slower or the faster one.
Call Generator::broadcast(size_t count, size_t repeats, bool repeats_fastest) {
  const Buffer in = bytes(count);
  return {"broadcast", QType::quint8, as_numbers({repeats, repeats_fastest}), {in}, [=] {
            const Buffer out(count * repeats);
            const StridedAxis own{count, 1}, repeated{repeats, 0};
            expand(in.as(),
                   repeats_fastest ? simplified({own, repeated}) : simplified({repeated, own}),
                   out.as());
            return out;
          }};
}

Call Generator::unary(const std::string& name, QType type, size_t count) {
  const Affine given{scale(false), zero_point(type)}, product{scale(false), zero_point(type)};
  const double constant = awkward_ ? 0.75 * (static_cast<double>(between(0, 20)) - 10) : 3;
  const Buffer in = bytes(count);
  return {
      name,
      type,
      {given.scale, double(given.zero_point), constant, product.scale, double(product.zero_point)},
      {in},
      [=] {
        const Buffer out(count);
        const ByteMap map{in.as(), out.as(), count, type};
        if (name == "add_scalar") add_scalar(map, given, constant);
        if (name == "mul_scalar") mul_scalar(map, given, constant);
        if (name == "relu6") relu6(map, given);
        if (name == "sigmoid") sigmoid(map, given);
        if (name == "hardswish") hardswish(map, given, product);
        return out;
      }};
}

Call Generator::binary(const std::string& name, QType type, size_t count) {
  Call call{name, type, {}, {bytes(count), bytes(count)}, {}};
  std::vector<Affine> affines;
  for (int i = 0; i < 3; ++i) {
    affines.push_back({scale(true), zero_point(type)});
    call.numbers.push_back(affines[i].scale);
    call.numbers.push_back(affines[i].zero_point);
  }
  call.run = [=, in = call.inputs] {
    const Buffer out(count);
    (name == "add" ? add : mul)({in[0].as(), affines[0]}, {in[1].as(), affines[1]}, out.as(),
                                affines[2], count, type);
    return out;
  };
  return call;
}

Call Generator::pool(QType type, PoolShape shape) {
  const size_t planes = shape.images * shape.channels;
  const Buffer in = bytes(planes * shape.height * shape.width);
  return {"adaptive_avg_pool2d",
          type,
          as_numbers({shape.images, shape.height, shape.width, shape.channels, shape.out_height,
                      shape.out_width}),
          {in},
          [=] {
            const Buffer out(planes * shape.out_height * shape.out_width);
            adaptive_avg_pool2d(in.as(), out.as(), type, shape);
            return out;
          }};
}

}  // namespace opbench::standalone
