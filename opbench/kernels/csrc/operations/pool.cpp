// Adaptive average pooling of bytes. Every path gives exactly rne(sum / count).
#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "dispatch.h"
#include "rounding.h"
#include "thread_pool.h"

namespace opbench {
namespace {

// Window i is [floor(i * in / out), ceil((i + 1) * in / out)). Returns the longest one's length.
size_t find_windows(size_t in, size_t out, Span* windows) {
  size_t longest = 0, start = 0, rest = 0;
  for (size_t i = 0; i < out; ++i) {
    windows[i].begin = start;
    start += in / out;
    if ((rest += in % out) >= out) rest -= out, ++start;
    windows[i].end = start + (rest > 0);
    longest = std::max(longest, windows[i].end - windows[i].begin);
  }
  return longest;
}

void pool_in_64_bits(const PoolPlan& plan, Span out_rows) {
  const PoolShape& shape = plan.shape;
  const uint8_t flip = plan.is_signed ? 0x80 : 0;
  std::vector<uint64_t> sums(shape.channels);
  uint8_t* out = plan.out + out_rows.begin * shape.out_width * shape.channels;
  for (size_t at = out_rows.begin; at < out_rows.end; ++at) {
    const Span rows = plan.rows[at % shape.out_height];
    for (size_t column = 0; column < shape.out_width; ++column) {
      const size_t left = plan.columns[column].begin, width = plan.columns[column].end - left;
      std::fill(sums.begin(), sums.end(), 0);
      for (size_t y = rows.begin; y < rows.end; ++y) {
        const size_t pixel = (at / shape.out_height * shape.height + y) * shape.width + left;
        const uint8_t* from = plan.in + pixel * shape.channels;
        for (size_t x = 0; x < width; ++x) {
          for (uint64_t& sum : sums) sum += *from++ ^ flip;
        }
      }
      const uint64_t area = uint64_t{width} * (rows.end - rows.begin);
      for (uint64_t sum : sums) *out++ = static_cast<uint8_t>(rounded_quotient(sum, area) ^ flip);
    }
  }
}

void pool_planes(const KernelTable& table, const PoolPlan& plan, Span images) {
  const size_t prefixes = plan.shape.width + kPoolPadding, bases = prefixes / 4 + kPoolPadding;
  const size_t sums = plan.shape.out_width + kPoolBatch + kPoolPadding;
  const std::unique_ptr<uint32_t[]> integers(new uint32_t[prefixes + bases + sums]);
  const std::unique_ptr<float[]> areas(new float[sums]);
  uint32_t* start = integers.get();
  table.pool_planes(plan, images, {start, start + prefixes, start + prefixes + bases, areas.get()});
}

// The height and width, in and out, must be positive. The path for windows that divide the input
// evenly can be turned off, to measure what it gains.
void adaptive_avg_pool2d(const uint8_t* in, uint8_t* out, QType type, const PoolShape& shape,
                         bool may_use_even_windows = true) {
  const KernelTable& table = active_table();
  const size_t image_bytes = shape.height * shape.width * shape.channels;
  if (shape.images == 0 || image_bytes == 0) return record_trace(table, "empty");

  std::vector<Span> windows(shape.out_height + shape.out_width);
  Span *rows = windows.data(), *columns = rows + shape.out_height;
  const size_t largest = find_windows(shape.height, shape.out_height, rows) *
                         find_windows(shape.width, shape.out_width, columns);
  const bool is_even = may_use_even_windows && shape.height % shape.out_height == 0 &&
                       shape.width % shape.out_width == 0;
  const bool is_global = shape.out_height == 1 && shape.out_width == 1;
  const PoolPlan plan{
      shape,  in, in + shape.images * image_bytes, out, rows, columns, type == QType::qint8,
      is_even};

  const size_t work = std::max(image_bytes, shape.out_height * shape.out_width * shape.channels);
  const auto by_image = [&](auto body) { parallel_for(shape.images, kByteGrain / work + 1, body); };
  const auto by_row = [&](auto body) {
    const size_t grain = kByteGrain / (work / shape.out_height + 1) + 1;
    parallel_for(shape.images * shape.out_height, grain, body);
  };
  record_trace(table, is_global ? "global" : is_even ? "even windows" : "general windows");
  if (is_global && shape.channels == 1) {
    by_image([&](Span images) { table.pool_globally(plan, images); });
  } else if (largest > (shape.channels == 1 ? kLargestFloatWindow : kLargest32BitWindow)) {
    record_trace(scalar_table(), "64-bit sums");
    by_row([&](Span span) { pool_in_64_bits(plan, span); });
  } else if (shape.channels == 1) {
    by_image([&](Span images) { pool_planes(table, plan, images); });
  } else {
    by_row([&](Span span) { table.pool_channels_last(plan, span); });
  }
}

}  // namespace
}  // namespace opbench

#ifdef OPBENCH_PYTHON

#include "python/addresses.h"
#include "python/bindings.h"

namespace opbench::python {
namespace {

bool has_strides(const Array& array, std::initializer_list<int> from_end_fastest_first) {
  const int rank = PyArray_NDIM(array.raw());
  npy_intp expected = 1;
  for (int from_end : from_end_fastest_first) {
    if (from_end > rank) continue;
    const npy_intp length = PyArray_DIM(array.raw(), rank - from_end);
    if (length > 1 && PyArray_STRIDE(array.raw(), rank - from_end) != expected) return false;
    expected *= length;
  }
  return true;
}

// The caller has checked the rank and the sizes.
nb::object pool(nb::handle source, npy_intp out_height, npy_intp out_width) {
  const ByteTensor q = ByteTensor::from(source);
  const int rank = PyArray_NDIM(q.values.raw());
  npy_intp dims[4];
  if (rank < 3 || rank > 4 || out_height < 1 || out_width < 1) throw nb::value_error("bad shape");
  std::copy_n(PyArray_DIMS(q.values.raw()), rank, dims);
  const auto length = [&](int from_end) {
    return size_t(from_end > rank ? 1 : dims[rank - from_end]);
  };
  PoolShape shape{length(4), length(2),          length(1),
                  length(3), size_t(out_height), size_t(out_width)};

  Array in = q.values;
  const bool is_channels_last = !has_strides(in, {1, 2, 3, 4}) && has_strides(in, {3, 1, 2, 4});
  if (!is_channels_last) {
    in = Array(reinterpret_cast<PyObject*>(PyArray_GETCONTIGUOUS(in.raw())));
    shape.images *= std::exchange(shape.channels, 1);
  }
  // Allocated in memory order and then transposed: an axis of length 1 has no order to copy.
  dims[rank - 2] = out_height, dims[rank - 1] = out_width;
  if (is_channels_last) std::rotate(dims + rank - 3, dims + rank - 2, dims + rank);
  Array out(PyArray_SimpleNew(rank, dims, numpy_type_of(q.type)));
  {
    const ReleaseGilIfLarge released(in.size() + out.size());
    adaptive_avg_pool2d(in.data<uint8_t>(), out.data<uint8_t>(), q.type, shape);
  }
  if (is_channels_last) {
    npy_intp order[] = {0, 1, 2, 3};
    std::rotate(order + rank - 3, order + rank - 1, order + rank);
    PyArray_Dims permutation{order, rank};
    out = Array(PyArray_Transpose(out.raw(), &permutation));
  }
  return make_quantized(out, q.affine);
}

void pool_at(Address in, Address out, bool is_signed, size_t images, size_t height, size_t width,
             size_t channels, size_t out_height, size_t out_width, bool may_use_even_windows) {
  const ReleaseGilIfLarge released(images * height * width * channels);
  adaptive_avg_pool2d(bytes_at(in), bytes_at(out), type_of(is_signed),
                      {images, height, width, channels, out_height, out_width},
                      may_use_even_windows);
}

void define_functions(nb::module_& module) {
  define(module, "adaptive_avg_pool2d", pool);
  module.def("adaptive_avg_pool2d_at", pool_at);
}

const Bindings bindings(define_functions);

}  // namespace
}  // namespace opbench::python

#else

#include "standalone/family.h"

namespace opbench::standalone {
namespace {

Call pool_call(Generator& make, QType type, PoolShape shape) {
  const size_t planes = shape.images * shape.channels;
  const Buffer in = make.bytes(planes * shape.height * shape.width);
  const auto run = [=] {
    const Buffer out(planes * shape.out_height * shape.out_width);
    adaptive_avg_pool2d(in.as(), out.as(), type, shape);
    return out;
  };
  const Argument values =
      array(in, storage_of(type), {shape.images, shape.height, shape.width, shape.channels});
  return {"adaptive_avg_pool2d", {values, shape.out_height, shape.out_width}, run};
}

// These windows are large enough for 16-bit sums to overflow.
void check_large_windows(Generator& make, const Check& check) {
  for (PoolShape shape : {PoolShape{1, 600, 8, 1, 1, 4},
                          {1, 600, 9, 1, 2, 2},
                          {1, 20, 20, 70, 1, 1},
                          {1, 2, 600, 3, 1, 2},
                          {1, 255, 257, 2, 1, 1},
                          {1, 300, 600, 1, 1, 2}}) {
    for (QType type : {QType::quint8, QType::qint8}) check(pool_call(make, type, shape));
  }
}

void checked_calls(Generator& make, size_t count, const Check& check) {
  if (count == kLongCount) return check_large_windows(make, check);
  const QType type = count % 3 ? QType::quint8 : QType::qint8;
  const size_t height = make.between(1, 9), rows = make.between(1, height + 1);
  for (PoolShape shape : {PoolShape{3, height, count, 1, 1, 1},
                          {3, height, count, 1, rows, make.between(1, count + 2)},
                          {3, 2 * height, 2 * count, 1, 2, count},
                          {2, height, 3 * count, 1, height, count},
                          {2, height, 5, count, rows, make.between(1, 6)},
                          {2, 4, 6, count, 2, 3}}) {
    check(pool_call(make, type, shape));
  }
}

void threaded_calls(Generator& make, const Check& check) {
  for (PoolShape shape : {PoolShape{1801, 50, 50, 1, 25, 25}, {601, 50, 50, 3, 7, 9}}) {
    check(pool_call(make, QType::quint8, shape));
  }
}

void timed_calls(Generator& make, const Time& time) {
  for (const auto& [name, layout] : kTimedLayouts) {
    const size_t channels = layout.inner == 1 ? kTimedChannels : 1;
    for (size_t size : {1, 7, 28, 5}) {
      const PoolShape shape{
          kTimedChannels / channels, kTimedSide, kTimedSide, channels, size, size};
      time("QAdaptiveAvgPool2d", {{"output_size", std::to_string(size)}, {"layout", name}},
           pool_call(make, QType::quint8, shape));
    }
  }
}

const Family family(checked_calls, threaded_calls, timed_calls);

}  // namespace
}  // namespace opbench::standalone

#endif
