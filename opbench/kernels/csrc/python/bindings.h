#pragma once

#include <vector>

#include "python/quantized.h"

namespace opbench::python {

// Lets None through to the function, whose own checks explain more than nanobind's refusal does.
template <class Result, class... Arguments>
void define(nb::module_& module, const char* name, Result (*function)(Arguments...)) {
  module.def(name, function, (void(sizeof(Arguments)), nb::arg().none())...);
}

// Each file in operations/ has one of these as a global, so the module needs no list of the files.
class Bindings {
 public:
  using Definer = void (*)(nb::module_&);

  explicit Bindings(Definer definer) { all().push_back(definer); }

  // The list is local to a function so that it exists before any global is constructed.
  static std::vector<Definer>& all() {
    static std::vector<Definer> definers;
    return definers;
  }
};

}  // namespace opbench::python
