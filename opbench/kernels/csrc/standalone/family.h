// What a file in operations/ gives the standalone program: the calls to check and those to time.
#pragma once

#include <utility>

#include "standalone/call.h"
#include "standalone/generator.h"

namespace opbench::standalone {

using Params = std::vector<std::pair<std::string, std::string>>;
using Check = std::function<void(const Call&)>;
using Time = std::function<void(const std::string& name, const Params&, const Call&)>;

constexpr size_t kLongestTail = 2 * 64 + 3;  // past two of the widest blocks
constexpr size_t kLongCount = 9001;          // long enough for tables to be refilled

// Every timed call has an input of shape (1, 64, 56, 56).
constexpr size_t kTimedChannels = 64, kTimedSide = 56, kTimedPixels = kTimedSide * kTimedSide;
constexpr size_t kTimedCount = kTimedChannels * kTimedPixels;
constexpr std::pair<const char*, ChannelLayout> kTimedLayouts[] = {
    {"contiguous", {1, kTimedChannels, kTimedPixels}},
    {"channels_last", {kTimedPixels, kTimedChannels, 1}},
};

// Each file in operations/ has one of these as a global, so the program needs no list of the files.
struct Family {
  // This runs for each count from 1 to kLongestTail, and for kLongCount.
  using CheckedCalls = void (*)(Generator&, size_t count, const Check&);
  // These calls are large enough to be shared among threads, so loops start and end in mid-array.
  using ThreadedCalls = void (*)(Generator&, const Check&);
  using TimedCalls = void (*)(Generator&, const Time&);

  Family(CheckedCalls checked, ThreadedCalls threaded, TimedCalls timed)
      : checked_calls(checked), threaded_calls(threaded), timed_calls(timed) {
    all().push_back(this);
  }

  // The list is local to a function so that it exists before any global is constructed.
  static std::vector<const Family*>& all() {
    static std::vector<const Family*> families;
    return families;
  }

  CheckedCalls checked_calls;
  ThreadedCalls threaded_calls;
  TimedCalls timed_calls;
};

}  // namespace opbench::standalone
