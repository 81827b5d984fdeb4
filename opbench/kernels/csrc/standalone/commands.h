#pragma once

#include <cstdio>

namespace opbench::standalone {

// With a file, also writes every call and the fastest path's output there.
bool check(std::FILE* dump_to);

void bench();

}  // namespace opbench::standalone
