// Shares large calls among helper threads. Helpers sleep between calls, so they never compete
// with another library's pool, and the caller works too, so it never waits for one to wake.
#pragma once

#include <algorithm>
#include <functional>

#include "types.h"

namespace opbench {

void set_num_threads(size_t count);
size_t num_threads();

// Runs task(0) ... task(count - 1), each once, and rethrows the first exception.
void run_tasks(size_t count, const std::function<void(size_t)>& task);

// Calls body on spans that cover [0, count): one span, or several of at least `grain`.
template <class Body>
void parallel_for(size_t count, size_t grain, Body&& body) {
  constexpr size_t kTasksPerThread = 4;  // lets the caller take over from a late helper
  const size_t threads = count / 2 < grain ? 1 : num_threads();
  if (threads == 1) return body(Span{0, count});
  const size_t tasks = std::min(count / grain, threads * kTasksPerThread);
  const size_t step = count / tasks;
  run_tasks(tasks, [&](size_t task) {
    body(Span{task * step, task + 1 == tasks ? count : (task + 1) * step});
  });
}

// Below twice this many floats, or bytes, a streaming kernel ends before a helper would pay off.
constexpr size_t kStreamingGrain = size_t{1} << 19;
constexpr size_t kByteGrain = size_t{1} << 21;

}  // namespace opbench
