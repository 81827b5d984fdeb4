// Average pooling of contiguous planes. The rows of a window are summed as vectors; what differs
// between the paths is how those column sums are then added across.
#pragma once

#include "kernels/byte_sums.h"
#include "rounding.h"

namespace opbench::OPBENCH_TARGET {

// A plane is one run of bytes.
inline void pool_globally(const PoolPlan& given, Span images) {
  const PoolPlan plan = given;
  const size_t area = plan.shape.height * plan.shape.width, whole = area / kBlock * kBlock;
  uint8_t tail_bytes[kBlock] = {};
  std::memset(tail_bytes, 0xff, area - whole);
  const U32 flip = sign_flip(plan), tail_mask = load<U32>(tail_bytes);
  for (size_t image = images.begin; image < images.end; ++image) {
    const uint8_t* from = plan.in + image * area;
    U32 sums = sum_bytes((load_before(from + whole, plan.in_end) ^ flip) & tail_mask);
    uint64_t total = 0;
    size_t i = 0;
    do {
      for (const size_t end = i + min(whole - i, kLargest32BitWindow); i < end; i += kBlock) {
        sums += sum_bytes(load<U32>(from + i) ^ flip);
      }
      total += sum_lanes(sums);
      sums = U32{};
    } while (i < whole);
    plan.out[image] = static_cast<uint8_t>(rounded_quotient(total, area) ^ (plan.is_signed << 7));
  }
}

// Calls body(top, height) for each output row, with the first input row of its window.
template <class Body>
inline void for_each_output_row(const PoolPlan& plan, Span images, Body body) {
  for (size_t image = images.begin; image < images.end; ++image) {
    for (size_t row = 0; row < plan.shape.out_height; ++row) {
      const Span rows = plan.rows[row];
      body(plan.in + (image * plan.shape.height + rows.begin) * plan.shape.width,
           rows.end - rows.begin);
    }
  }
}

// Windows two wide: both of a lane's outputs come from its own four bytes.
inline void pool_pairs(const PoolPlan plan, Span images) {
  const PoolShape shape = plan.shape;
  const Mean mean(shape.height / shape.out_height * 2);
  uint8_t* out = plan.out + images.begin * shape.out_height * shape.out_width;
  const uint8_t* out_end = plan.out + images.end * shape.out_height * shape.out_width;
  for_each_output_row(plan, images, [&](const uint8_t* top, size_t height) {
    for (size_t x = 0; x < shape.width; x += kBlock) {
      const auto [sums] = sum_window(plan, top + x, height, shape.width, 1, 0);
      const U32 two = (mean(sums[0] + sums[1]) | mean(sums[2] + sums[3]) << 8) ^ sign_flip(plan);
      const size_t room = static_cast<size_t>(out_end - out) - x / 2;
      if (room >= kBlock / 2) {
        store_low_halves(out + x / 2, two);
      } else {
        uint8_t last[kBlock / 2];
        store_low_halves(last, two);
        std::memcpy(out + x / 2, last, room);
      }
    }
    out += shape.out_width;
  });
}

// The total of a window's rows to the left of any column, from partial sums within lanes.
class RowPrefix {
 public:
  explicit RowPrefix(const PoolScratch& scratch)
      : parts_(scratch.prefixes), bases_(scratch.bases) {}

  void fill(const PoolPlan& plan, const uint8_t* top, size_t height) {
    const size_t width = plan.shape.width;
    for (size_t x = 0; x < width; x += kBlock) {
      const auto [sums] = sum_window(plan, top + x, height, width, 1, 0);
      U32 running{};
      for (size_t k = 0; k < 4; ++k) store(parts_ + x + k * kLanes, running += sums[k]);
    }
    uint32_t total = 0;
    for (size_t lane = 0; 4 * lane < width; ++lane) {
      bases_[lane] = total;
      total += parts_[index_of(4 * lane + 3)];
    }
  }

  // Columns 0 to x. It may wrap, which a difference of two undoes.
  uint32_t through(size_t x) const { return bases_[x / 4] + parts_[index_of(x)]; }

 private:
  static size_t index_of(size_t x) { return x / kBlock * kBlock + x % 4 * kLanes + x % kBlock / 4; }

  uint32_t *parts_, *bases_;
};

template <class Byte>
inline void store_means(const PoolScratch& scratch, size_t count, Byte* out) {
  for (size_t i = count; i < kBlock; ++i) scratch.areas[i] = 1;
  map_blocks(scratch.sums, out, count, [&](const uint32_t* sums, Byte* to, size_t block) {
    I32 levels[4];
    for (size_t part = 0; part < 4; ++part) {
      const size_t i = block + part * kLanes;
      const F32 mean = to_float(load<I32>(sums + i)) / load<F32>(scratch.areas + i);
      levels[part] = round_tame(mean) - (Byte(-1) < 0 ? 128 : 0);
    }
    store_bytes(to + block, to_words(levels));
  });
}

template <bool IsEven, class Byte>
void pool_by_prefixes(const PoolPlan plan, Span images, const PoolScratch scratch) {
  const size_t out_width = plan.shape.out_width;
  Byte* out = reinterpret_cast<Byte*>(plan.out) + images.begin * plan.shape.out_height * out_width;
  RowPrefix prefix(scratch);
  size_t pending = 0;
  for_each_output_row(plan, images, [&](const uint8_t* top, size_t height) {
    prefix.fill(plan, top, height);
    uint32_t before = 0;
    for (size_t column = 0; column < out_width; ++column, ++pending) {
      const Span window = plan.columns[column];
      // Even windows start where the last one ended.
      if (!IsEven) before = window.begin ? prefix.through(window.begin - 1) : 0;
      const uint32_t through = prefix.through(window.end - 1);
      scratch.sums[pending] = through - before;
      scratch.areas[pending] = static_cast<float>(int32_t(height * (window.end - window.begin)));
      before = through;
    }
    if (pending >= kPoolBatch) {
      store_means(scratch, pending, out);
      out += pending;
      pending = 0;
    }
  });
  if (pending) store_means(scratch, pending, out);
}

template <class Byte>
void pool_planes_as(const PoolPlan& plan, Span images, const PoolScratch& scratch) {
  if (!plan.is_even) return pool_by_prefixes<false, Byte>(plan, images, scratch);
  if (plan.shape.width == 2 * plan.shape.out_width) return pool_pairs(plan, images);
  pool_by_prefixes<true, Byte>(plan, images, scratch);
}

inline void pool_planes(const PoolPlan& plan, Span images, const PoolScratch& scratch) {
  if (plan.is_signed) return pool_planes_as<int8_t>(plan, images, scratch);
  pool_planes_as<uint8_t>(plan, images, scratch);
}

}  // namespace opbench::OPBENCH_TARGET
