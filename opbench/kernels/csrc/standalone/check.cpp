// Runs every kernel at every tail length, on every instruction set, against the scalar path.
#include <cstdio>
#include <cstring>

#include "dispatch.h"
#include "standalone/commands.h"
#include "standalone/family.h"
#include "thread_pool.h"

namespace opbench::standalone {
namespace {

// Each family has its own generator, so that a new family leaves the others' inputs as they are.
void for_each_call(const Check& visit) {
  for (const Family* family : Family::all()) {
    Generator make(true);
    for (size_t count = 1; count <= kLongestTail; ++count) {
      family->checked_calls(make, count, visit);
    }
    family->checked_calls(make, kLongCount, visit);
  }
}

void for_each_threaded_call(const Check& visit) {
  for (const Family* family : Family::all()) {
    Generator make(false);
    family->threaded_calls(make, visit);
  }
}

Buffer run_on(const KernelTable& table, const Call& call) {
  override_table(&table);
  return call.run();
}

// Writes one line of JSON: the function, its arguments, and the output in hex.
void dump(std::FILE* file, const Call& call, const Buffer& output) {
  const Argument line = list({label(call.function), list(call.arguments), label(in_hex(output))});
  std::fprintf(file, "%s\n", line.json.c_str());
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
                   call.function.c_str());
      ++failures;
    }
    ++calls;
  };
  for_each_call(compare);
  dump_to = nullptr;
  for_each_threaded_call(compare);
  set_num_threads(1);
  std::fprintf(stderr, "%zu calls, %zu differences, on", calls, failures);
  for (const KernelTable* table : supported_tables()) std::fprintf(stderr, " %s", table->isa);
  std::fprintf(stderr, "\n");
  return failures == 0;
}

}  // namespace opbench::standalone
