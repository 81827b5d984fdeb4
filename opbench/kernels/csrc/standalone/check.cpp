// Runs every kernel at every tail length, on every instruction set, against the scalar path.
#include <cstdio>
#include <cstring>

#include "dispatch.h"
#include "standalone/commands.h"
#include "standalone/operations.h"
#include "thread_pool.h"

namespace opbench::standalone {
namespace {

using Visit = std::function<void(const Call&)>;

constexpr size_t kLongestTail = 2 * 64 + 3;  // past two of the widest blocks

void for_each_flat_call(Generator& make, size_t count, const Visit& visit) {
  for (QType type : {QType::quint8, QType::qint8, QType::qint32}) {
    for (ChannelLayout layout : {ChannelLayout{1, 1, count}, {2, 3, count}, {3, count, 1}}) {
      visit(make.quantize(type, layout));
      visit(make.dequantize(type, layout));
    }
    if (type == QType::qint32) continue;
    for (const char* name : {"add_scalar", "mul_scalar", "relu6", "sigmoid", "hardswish"}) {
      visit(make.unary(name, type, count));
    }
    for (const char* name : {"add", "mul"}) visit(make.binary(name, type, count));
  }
  for (ChannelLayout layout :
       {ChannelLayout{1, 1, count}, {2, 3, count}, {9, count, 1}, {count, 3, 1}}) {
    visit(make.channel_ranges(layout));
  }
  visit(make.histogram(count, make.between(1, 300)));
  for (bool fastest : {false, true}) visit(make.broadcast(count, make.between(1, 9), fastest));
}

void for_each_call(const Visit& visit) {
  Generator make(true);
  for (size_t count = 1; count <= kLongestTail; ++count) {
    for_each_flat_call(make, count, visit);
    const QType type = count % 3 ? QType::quint8 : QType::qint8;
    const size_t height = make.between(1, 9), rows = make.between(1, height + 1);
    for (PoolShape shape : {PoolShape{3, height, count, 1, 1, 1},
                            {3, height, count, 1, rows, make.between(1, count + 2)},
                            {3, 2 * height, 2 * count, 1, 2, count},
                            {2, height, 3 * count, 1, height, count},
                            {2, height, 5, count, rows, make.between(1, 6)},
                            {2, 4, 6, count, 2, 3}}) {
      visit(make.pool(type, shape));
    }
  }
  // Long enough for tables to be refilled, and for 16-bit sums to overflow.
  for_each_flat_call(make, 9001, visit);
  for (PoolShape shape : {PoolShape{1, 600, 8, 1, 1, 4},
                          {1, 600, 9, 1, 2, 2},
                          {1, 20, 20, 70, 1, 1},
                          {1, 2, 600, 3, 1, 2},
                          {1, 255, 257, 2, 1, 1},
                          {1, 300, 600, 1, 1, 2}}) {
    for (QType type : {QType::quint8, QType::qint8}) visit(make.pool(type, shape));
  }
}

// Large enough to be shared among threads, so that kernels start and end in mid-array.
void for_each_large_call(const Visit& visit) {
  Generator make(false);
  visit(make.quantize(QType::qint8, {39'000, 3, 9}));
  visit(make.dequantize(QType::qint8, {3, 5, 70'001}));
  visit(make.channel_ranges({350'003, 3, 1}));
  visit(make.histogram(270'001, 100));
  visit(make.unary("sigmoid", QType::quint8, 4'200'001));
  visit(make.binary("add", QType::quint8, 2'100'001));
  for (PoolShape shape : {PoolShape{1801, 50, 50, 1, 25, 25}, {601, 50, 50, 3, 7, 9}}) {
    visit(make.pool(QType::quint8, shape));
  }
}

Buffer run_on(const KernelTable& table, const Call& call) {
  override_table(&table);
  return call.run();
}

void print_hex(std::FILE* file, const Buffer& buffer) {
  std::string text = " ";
  for (size_t i = 0; i < buffer.bytes(); ++i) {
    for (int shift : {4, 0}) text += "0123456789abcdef"[buffer.as()[i] >> shift & 15];
  }
  std::fputs(text.c_str(), file);
}

// One line: operation, type, comma-separated numbers, then the inputs and the output in hex.
void dump(std::FILE* file, const Call& call, const Buffer& output) {
  std::fprintf(file, "%s %d ", call.operation.c_str(), static_cast<int>(call.type));
  for (double number : call.numbers) std::fprintf(file, "%.17g,", number);
  for (const Buffer& input : call.inputs) print_hex(file, input);
  print_hex(file, output);
  std::fputc('\n', file);
}

}  // namespace

bool check(std::FILE* dump_to) {
  size_t calls = 0, failures = 0;
  const auto compare = [&](const Call& call) {
    set_num_threads(1);
    const Buffer expected = run_on(scalar_table(), call);
    set_num_threads(2);
    for (const KernelTable* table : supported_tables()) {
      const Buffer actual = run_on(*table, call);
      if (dump_to && table == supported_tables().back()) dump(dump_to, call, actual);
      if (std::memcmp(actual.as(), expected.as(), expected.bytes()) == 0) continue;
      std::fprintf(stderr, "%s differs from scalar in call %zu, %s\n", table->isa, calls,
                   call.operation.c_str());
      ++failures;
    }
    ++calls;
  };
  for_each_call(compare);
  dump_to = nullptr;
  for_each_large_call(compare);
  set_num_threads(1);
  std::fprintf(stderr, "%zu calls, %zu differences, on", calls, failures);
  for (const KernelTable* table : supported_tables()) std::fprintf(stderr, " %s", table->isa);
  std::fprintf(stderr, "\n");
  return failures == 0;
}

}  // namespace opbench::standalone
