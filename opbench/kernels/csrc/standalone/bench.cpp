// Times each kernel on each instruction set, and prints operator_benchmark's text.
#include <algorithm>
#include <chrono>

#include "dispatch.h"
#include "standalone/commands.h"
#include "standalone/family.h"

namespace opbench::standalone {
namespace {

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
  const std::string rule = "# " + std::string(40, '-') + "\n";
  std::printf("%s# PyTorch/Caffe2 Operator Micro-benchmarks\n%s# Tag : short\n\n", rule.c_str(),
              rule.c_str());
  for (const Family* family : Family::all()) {
    Generator make(false);
    family->timed_calls(make, time);
  }
}

}  // namespace opbench::standalone
