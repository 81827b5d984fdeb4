#include "thread_pool.h"

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

namespace opbench {
namespace {

using Task = std::function<void(size_t)>;

class Pool {
 public:
  // Returns false, having run nothing, while another thread's call has the pool.
  bool try_run(size_t count, size_t helpers, const Task& task) {
    std::unique_lock lock(mutex_);
    if (task_) return false;
    start_helpers(helpers);
    task_ = &task;
    next_ = 0;
    count_ = unfinished_ = count;
    seats_ = helpers;
    work_ready_.notify_all();
    drain(lock);
    work_done_.wait(lock, [&] { return unfinished_ == 0; });
    task_ = nullptr;
    seats_ = 0;
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    return true;
  }

 private:
  void start_helpers(size_t wanted) {
    try {
      for (; started_ < wanted; ++started_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      // At the system's thread limit the threads we have do the work.
    }
  }

  void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      work_ready_.wait(lock, [&] { return seats_ > 0; });
      --seats_;
      drain(lock);
    }
  }

  void drain(std::unique_lock<std::mutex>& lock) {
    while (next_ < count_) {
      const size_t index = next_++;
      std::exception_ptr failure;
      lock.unlock();
      try {
        (*task_)(index);
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      if (!failure_) failure_ = failure;
      if (--unfinished_ == 0) work_done_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable work_ready_, work_done_;
  const Task* task_ = nullptr;
  std::exception_ptr failure_;
  size_t started_ = 0, seats_ = 0, next_ = 0, count_ = 0, unfinished_ = 0;
};

std::atomic<size_t> thread_limit{1};

// Never destroyed: its detached helpers outlive static destructors. A forked child has none of
// the helpers and may inherit a held lock, so it gets a new pool.
Pool* pool = new Pool;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });

}  // namespace

void set_num_threads(size_t count) { thread_limit = count; }

size_t num_threads() { return thread_limit.load(std::memory_order_relaxed); }

void run_tasks(size_t count, const Task& task) {
  if (pool->try_run(count, std::min(num_threads(), count) - 1, task)) return;
  for (size_t index = 0; index < count; ++index) task(index);
}

}  // namespace opbench
