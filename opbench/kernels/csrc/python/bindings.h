#pragma once

#include "python/quantized.h"

namespace opbench::python {

// Lets None through to the function, whose own checks explain more than nanobind's refusal does.
template <class Result, class... Arguments>
void define(nb::module_& module, const char* name, Result (*function)(Arguments...)) {
  module.def(name, function, (void(sizeof(Arguments)), nb::arg().none())...);
}

void bind_quantize(nb::module_& module);
void bind_elementwise(nb::module_& module);
void bind_pool(nb::module_& module);
void bind_addresses(nb::module_& module);
void bind_observers(nb::module_& module);

}  // namespace opbench::python
