#pragma once

#include "python/arrays.h"

namespace opbench::python {

void bind_quantize(nb::module_& module);
void bind_observers(nb::module_& module);

}  // namespace opbench::python
