// Times each kernel on each instruction set, and prints operator_benchmark's text.
#include <algorithm>
#include <chrono>

#include "dispatch.h"
#include "standalone/commands.h"
#include "standalone/operations.h"

namespace opbench::standalone {
namespace {

using Params = std::vector<std::pair<std::string, std::string>>;

double sample_us(const Call& call, size_t calls) {
  call.run();
  const auto start = std::chrono::steady_clock::now();
  for (size_t i = 0; i < calls; ++i) call.run();
  const std::chrono::duration<double, std::micro> spent = std::chrono::steady_clock::now() - start;
  return spent.count() / static_cast<double>(calls);
}

void print_block(const std::string& name, Params params, const char* isa, double us) {
  params.insert(params.begin(), {"shape", "(1, 64, 56, 56)"});
  params.emplace_back("variant", isa);
  std::string full_name = name, input;
  for (const auto& [key, value] : params) {
    full_name += "_" + key + value;
    input += (input.empty() ? "" : ", ") + key + ": " + value;
  }
  full_name.erase(std::remove(full_name.begin(), full_name.end(), ' '), full_name.end());
  std::printf("# Benchmarking PyTorch: %s\n# Mode: Eager\n# Name: %s\n# Input: %s\n", name.c_str(),
              full_name.c_str(), input.c_str());
  std::printf("Forward Execution Time (us) : %.3f\n\n", us);
  std::fflush(stdout);
}

// The median of samples of about a millisecond, taken in turns.
void time(const std::string& name, const Params& params, const Call& call) {
  constexpr size_t kSamples = 21;
  const auto& tables = supported_tables();
  std::vector<std::vector<double>> samples(tables.size());
  for (size_t round = 0; round < kSamples; ++round) {
    for (size_t i = 0; i < tables.size(); ++i) {
      override_table(tables[i]);
      const double estimate = std::max(round ? samples[i].back() : sample_us(call, 1), 0.1);
      samples[i].push_back(sample_us(call, 1 + static_cast<size_t>(1000 / estimate)));
    }
  }
  for (size_t i = 0; i < tables.size(); ++i) {
    std::sort(samples[i].begin(), samples[i].end());
    print_block(name, params, tables[i]->isa, samples[i][kSamples / 2]);
  }
}

}  // namespace

void bench() {
  constexpr size_t kChannels = 64, kSide = 56, kPixels = kSide * kSide,
                   kCount = kChannels * kPixels;
  constexpr QType kType = QType::quint8;
  const std::string rule = "# " + std::string(40, '-') + "\n";
  std::printf("%s# PyTorch/Caffe2 Operator Micro-benchmarks\n%s# Tag : short\n\n", rule.c_str(),
              rule.c_str());
  Generator make(false);
  time("QuantizePerTensor", {}, make.quantize(kType, {1, 1, kCount}));
  time("Dequantize", {}, make.dequantize(kType, {1, 1, kCount}));
  time("MinMaxObserver", {}, make.channel_ranges({1, 1, kCount}));
  time("HistogramOfTwoBatches", {}, make.histogram(kCount, 2048));
  time("QAddScalar", {{"c", "3.0"}}, make.unary("add_scalar", kType, kCount));
  time("QRelu6", {}, make.unary("relu6", kType, kCount));
  time("QSigmoid", {}, make.unary("sigmoid", kType, kCount));
  time("QHardswish", {}, make.unary("hardswish", kType, kCount));
  time("QAdd", {}, make.binary("add", kType, kCount));
  time("QMul", {}, make.binary("mul", kType, kCount));
  for (const bool is_last : {false, true}) {
    const Params::value_type layout{"layout", is_last ? "channels_last" : "contiguous"};
    const ChannelLayout channels{is_last ? kPixels : 1, kChannels, is_last ? 1 : kPixels};
    time("QuantizePerChannel", {{"axis", "1"}, layout}, make.quantize(kType, channels));
    time("PerChannelMinMaxObserver", {{"axis", "1"}, layout}, make.channel_ranges(channels));
    for (size_t size : {1, 7, 28, 5}) {
      const PoolShape shape{is_last ? 1 : kChannels, kSide, kSide,
                            is_last ? kChannels : 1, size,  size};
      time("QAdaptiveAvgPool2d", {{"output_size", std::to_string(size)}, layout},
           make.pool(kType, shape));
    }
  }
}

}  // namespace opbench::standalone
