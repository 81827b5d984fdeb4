#define OPBENCH_IMPORTS_NUMPY
#include "python/bindings.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "dispatch.h"
#include "thread_pool.h"

using namespace opbench;
namespace nb = nanobind;
using OptionalName = std::optional<std::string>;

NB_MODULE(_native, module) {
  if (_import_array() < 0) throw nb::python_error();

  module.def("supported_isas", [] {
    nb::list names;
    for (const KernelTable* table : supported_tables()) names.append(table->isa);
    return names;
  });
  module.def("set_default_isa", [](const std::string& isa) { set_default_table(find_table(isa)); });
  module.def(
      "override_isa",
      [](const OptionalName& isa) {
        const KernelTable* previous = override_table(isa ? &find_table(*isa) : nullptr);
        return previous ? OptionalName(previous->isa) : std::nullopt;
      },
      nb::arg("isa").none());
  module.def("take_trace", [] {
    nb::dict found;
    if (const Trace trace = take_trace(); trace.isa) {
      found["isa"] = trace.isa;
      found["algorithm"] = trace.algorithm;
    }
    return found;
  });
  module.def("set_num_threads", set_num_threads);

  python::bind_quantize(module);
  python::bind_observers(module);
}
