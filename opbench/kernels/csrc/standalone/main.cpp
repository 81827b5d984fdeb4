// The kernels without Python, for a phone or a board. The exit codes are opbench's.
#include <string>
#include <vector>

#include "standalone/commands.h"

int main(int count, char** given) {
  using namespace opbench::standalone;
  constexpr int kBadUsage = 2, kWrongOutput = 3;
  const std::vector<std::string> arguments(given + 1, given + count);
  if (arguments.empty()) {
    if (!check(nullptr)) return kWrongOutput;
    bench();
    return 0;
  }
  if (arguments[0] != "check" || arguments.size() > 2) {
    std::fprintf(stderr, "usage: %s [check [DUMP_FILE]]\nWithout arguments: check, then time.\n",
                 given[0]);
    return kBadUsage;
  }
  std::FILE* dump = arguments.size() == 2 ? std::fopen(given[2], "w") : nullptr;
  if (arguments.size() == 2 && !dump) return std::perror(given[2]), kBadUsage;
  const bool passed = check(dump);
  if (dump && std::fclose(dump) != 0) return std::perror(given[2]), kBadUsage;
  return passed ? 0 : kWrongOutput;
}
