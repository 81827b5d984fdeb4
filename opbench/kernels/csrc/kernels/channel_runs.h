// Cuts a per-channel operation into runs long enough to fill vectors, in any layout.
//
// Long rows of one channel broadcast its parameters. Where channels change faster than that
// (channels-last, 3x3 weights), the parameters are spelled out per element in a table, and the
// table is read alongside the data.
#pragma once

#include "simd/simd.h"

namespace opbench::OPBENCH_TARGET {

struct BroadcastParams {
  float multiplier;
  int32_t zero_point;
  F32 multipliers_at(size_t) const { return splat<F32>(multiplier); }
  F32 reciprocals_at(size_t) const { return splat<F32>(1.f / multiplier); }
  I32 zero_points_at(size_t) const { return splat<I32>(zero_point); }
};

// Readable for a whole block, even when the run is shorter.
struct TableParams {
  const float* multipliers;
  const int32_t* zero_points;
  F32 multipliers_at(size_t i) const { return load<F32>(multipliers + i); }
  F32 reciprocals_at(size_t i) const { return 1.f / multipliers_at(i); }
  I32 zero_points_at(size_t i) const { return load<I32>(zero_points + i); }
};

class ParamTable {
 public:
  static constexpr size_t kCapacity = 8192;

  // Spells out the parameters of `count` elements, starting at flat position `position`.
  void fill(const ChannelParams& params, size_t position, size_t count) {
    const size_t channels = params.layout.channels, inner = params.layout.inner;
    const size_t distinct = min(count, channels * inner);
    size_t channel = position / inner % channels, row = inner - position % inner;
    for (size_t done = 0; done < distinct;) {
      if (inner == 1) {
        const size_t copied = min(channels - channel, distinct - done);
        copy_in(done, params.multipliers + channel, params.zero_points + channel, copied);
        done += copied;
        channel = 0;
        continue;
      }
      // Whole vectors spill into the next row, which then overwrites them.
      for (size_t i = 0; i < row; i += kLanes) {
        store(multipliers_ + done + i, splat<F32>(params.multipliers[channel]));
        store(zero_points_ + done + i, splat<I32>(params.zero_points[channel]));
      }
      done += row;
      row = inner;
      channel = channel + 1 == channels ? 0 : channel + 1;
    }
    for (size_t done = distinct; done < count; done *= 2) {
      copy_in(done, multipliers_, zero_points_, min(done, count - done));
    }
    std::memset(multipliers_ + count, 0, kBlock * sizeof(float));
    std::memset(zero_points_ + count, 0, kBlock * sizeof(int32_t));
  }

  TableParams view() const { return {multipliers_, zero_points_}; }

 private:
  void copy_in(size_t at, const float* multipliers, const int32_t* zero_points, size_t count) {
    std::memcpy(multipliers_ + at, multipliers, count * sizeof(float));
    std::memcpy(zero_points_ + at, zero_points, count * sizeof(int32_t));
  }

  alignas(64) float multipliers_[kCapacity + 2 * kBlock];
  alignas(64) int32_t zero_points_[kCapacity + 2 * kBlock];
};

constexpr size_t kComfortableTable = 1024;

// Whole periods, and whole blocks too where that stays in L1.
inline size_t whole_blocks_of(size_t period) {
  while (period % kBlock != 0 && period <= kComfortableTable) period *= 2;
  return period;
}

inline size_t table_length(size_t period) {
  const size_t unit = whole_blocks_of(period);
  return min(unit * max<size_t>(1, kComfortableTable / unit), ParamTable::kCapacity);
}

// Runs that lie one after another and share their parameters, which then need loading only once.
// Those in a band of several are at least a block long.
template <size_t Count>
struct Band {
  static constexpr size_t kRuns = Count;
};

// Calls run(position, count, params, band) over `span`, and returns the algorithm's name. Rows of
// at least LongRow values broadcast their parameters.
template <size_t LongRow = kBlock, class Run>
const char* for_each_channel_run(const ChannelParams& params, Span span, Run run) {
  const size_t channels = params.layout.channels, inner = params.layout.inner;
  if (channels == 1) {
    run(span.begin, span.end - span.begin,
        BroadcastParams{params.multipliers[0], params.zero_points[0]}, Band<1>{});
    return "one scale";
  }
  if (inner >= LongRow) {
    size_t channel = span.begin / inner % channels, row = inner - span.begin % inner;
    for (size_t at = span.begin; at < span.end; at += row, row = inner) {
      run(at, min(row, span.end - at),
          BroadcastParams{params.multipliers[channel], params.zero_points[channel]}, Band<1>{});
      channel = channel + 1 == channels ? 0 : channel + 1;
    }
    return "broadcast per row";
  }
  const size_t period = channels * inner, length = table_length(period);
  ParamTable table;
  table.fill(params, span.begin, min(length, span.end - span.begin));
  size_t at = span.begin;
  // A band of long runs would read from several places at once, which measured slower.
  constexpr size_t kRuns = 8, kLongestInBand = 256;
  if (const size_t unit = whole_blocks_of(period); unit <= kLongestInBand) {
    for (; span.end - at >= kRuns * unit; at += kRuns * unit)
      run(at, unit, table.view(), Band<kRuns>{});
  }
  for (; at < span.end; at += length) {
    const size_t count = min(length, span.end - at);
    if (at > span.begin && length < period) table.fill(params, at, count);
    run(at, count, table.view(), Band<1>{});
  }
  return "parameter table";
}

}  // namespace opbench::OPBENCH_TARGET
