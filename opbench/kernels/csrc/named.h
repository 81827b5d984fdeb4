#pragma once

#include <cstring>
#include <stdexcept>

namespace opbench {

// The row of a table of formats that has this name.
template <class Row, std::size_t Count>
const Row& named(const Row (&table)[Count], const char* name) {
  for (const Row& row : table) {
    if (std::strcmp(row.name, name) == 0) return row;
  }
  throw std::invalid_argument("there is no format of that name");
}

}  // namespace opbench
