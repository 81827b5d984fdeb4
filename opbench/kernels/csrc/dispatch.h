// Chooses an instruction set at run time and remembers what the last call used.
#pragma once

#include <string>
#include <vector>

#include "kernel_table.h"

namespace opbench {

// The tables this CPU can run, slowest first.
const std::vector<const KernelTable*>& supported_tables();

// Throws std::invalid_argument unless this CPU can run `isa`.
const KernelTable& find_table(const std::string& isa);

void set_default_table(const KernelTable& table);

// Overrides the default on this thread (null ends that) and returns the previous override.
const KernelTable* override_table(const KernelTable* table);

const KernelTable& active_table();

const KernelTable& scalar_table();

// The active table, unless it flushes denormals and arithmetic with these factors could show that.
const KernelTable& table_for(const float* factors, size_t count);

// The active table, or a narrower one if `count` values would not fill its vectors.
const KernelTable& table_filled_by(size_t count);

// The same, but the scalar table where vectors flush denormals.
const KernelTable& exact_table(size_t count);

struct Trace {
  const char* isa;
  const char* algorithm;
};

void record_trace(const KernelTable& table, const char* algorithm);

// What this thread ran last, or nulls if nothing has run since the previous take.
Trace take_trace();

}  // namespace opbench
