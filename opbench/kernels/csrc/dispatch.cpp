#include "dispatch.h"

#ifdef __arm__
#include <sys/auxv.h>
#endif

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace opbench {

namespace scalar {
extern const KernelTable table;
}
namespace avx2 {
extern const KernelTable table;
}
namespace avx512 {
extern const KernelTable table;
}
namespace neon {
extern const KernelTable table;
}

namespace {

std::vector<const KernelTable*> detect_tables() {
  std::vector<const KernelTable*> tables{&scalar::table};
#ifdef OPBENCH_HAS_AVX2
  __builtin_cpu_init();
  // Every CPU that has AVX2 also has F16C.
  if (__builtin_cpu_supports("avx2")) tables.push_back(&avx2::table);
#endif
#ifdef OPBENCH_HAS_AVX512
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    tables.push_back(&avx512::table);
  }
#endif
#if defined(OPBENCH_HAS_NEON) && defined(__arm__)
  constexpr unsigned long kNeonCapability = 1 << 12;
  if (getauxval(AT_HWCAP) & kNeonCapability) tables.push_back(&neon::table);
#elif defined(OPBENCH_HAS_NEON)
  tables.push_back(&neon::table);
#endif
  return tables;
}

const KernelTable* default_table = supported_tables().back();
thread_local const KernelTable* thread_table = nullptr;
thread_local Trace last_trace{};

}  // namespace

const std::vector<const KernelTable*>& supported_tables() {
  static const auto tables = detect_tables();
  return tables;
}

const KernelTable& find_table(const std::string& isa) {
  std::string names;
  for (const KernelTable* table : supported_tables()) {
    if (isa == table->isa) return *table;
    names += (names.empty() ? "" : ", ") + std::string(table->isa);
  }
  throw std::invalid_argument("instruction set '" + isa + "' is not available; this CPU has " +
                              names);
}

void set_default_table(const KernelTable& table) { default_table = &table; }

const KernelTable* override_table(const KernelTable* table) {
  return std::exchange(thread_table, table);
}

const KernelTable& active_table() { return thread_table ? *thread_table : *default_table; }

const KernelTable& scalar_table() { return scalar::table; }

const KernelTable& table_for(const float* factors, size_t count) {
  const KernelTable& table = active_table();
  for (size_t i = 0; table.flushes_denormals && i < count; ++i) {
    const float size = std::fabs(factors[i]);
    if (size != 0 && (size < 0x1p-100f || size > 0x1p100f)) return scalar::table;
  }
  return table;
}

const KernelTable& table_filled_by(size_t count) {
  const size_t most_lanes = std::min(count, active_table().lanes);
  const KernelTable* widest = &scalar::table;
  for (const KernelTable* table : supported_tables()) {
    if (table->lanes <= most_lanes) widest = table;
  }
  return *widest;
}

const KernelTable& exact_table(size_t count) {
  const KernelTable& table = table_filled_by(count);
  return table.flushes_denormals ? scalar::table : table;
}

void record_trace(const KernelTable& table, const char* algorithm) {
  last_trace = {table.isa, algorithm};
}

Trace take_trace() { return std::exchange(last_trace, Trace{}); }

}  // namespace opbench
