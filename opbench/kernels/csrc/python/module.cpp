#define OPBENCH_IMPORTS_NUMPY
#include "python/bindings.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "dispatch.h"
#include "python/memory.h"
#include "python/tensors.h"
#include "thread_pool.h"

using namespace opbench;
namespace nb = nanobind;
using OptionalName = std::optional<std::string>;

namespace {

// Cut among threads as a kernel of this size would be.
void stream(nb::handle source, nb::handle destination) {
  const python::Array in = python::Array::dense_quantized(source);
  const python::Array out = python::Array::dense_quantized(destination);
  if (!PyArray_ISWRITEABLE(out.raw())) throw nb::value_error("the destination is read-only");
  const size_t lines = std::max(in.size(), out.size()) / 64 + 1;
  const KernelTable& table = *supported_tables().back();
  parallel_for(lines, kByteGrain / 64, [&](Span span) {
    const auto offset = [&](size_t bytes, size_t line) {
      return line == lines ? bytes : static_cast<size_t>(1.0 * line / lines * bytes) / 64 * 64;
    };
    const size_t read = offset(in.size(), span.begin), written = offset(out.size(), span.begin);
    table.stream(in.data<uint8_t>() + read, offset(in.size(), span.end) - read,
                 out.data<uint8_t>() + written, offset(out.size(), span.end) - written);
  });
}

nb::object empty_bytes(size_t count) {
  const python::Memory memory = python::aligned_memory(count);
  const int64_t length = static_cast<int64_t>(count), stride = 1;
  return python::view_at(memory.start, 1, &length, &stride, NPY_UINT8, memory.owner).object();
}

}  // namespace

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
  module.def("num_threads", num_threads);
  module.def("stream", stream);
  module.def("empty_bytes", empty_bytes);
  module.def(
      "as_quantized", [](nb::handle q) { return make_quantized(python::parts_of(q)); },
      nb::arg().none());

  for (const auto define_functions : python::Bindings::all()) define_functions(module);
}
