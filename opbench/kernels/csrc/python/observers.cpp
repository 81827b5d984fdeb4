// An observer's state is NumPy arrays that Python owns, so copying and pickling need no help.
#include <stdexcept>

#include "histogram.h"
#include "min_max.h"
#include "python/bindings.h"
#include "qparams.h"

namespace opbench::python {
namespace {

Array state_array(nb::handle source, int numpy_type, size_t least_size) {
  const auto* raw = reinterpret_cast<PyArrayObject*>(source.ptr());
  if (PyArray_CheckExact(source.ptr()) && PyArray_TYPE(raw) == numpy_type &&
      PyArray_ISCARRAY(raw)) {
    Array array(nb::borrow(source).release().ptr());
    if (array.size() >= least_size) return array;
  }
  throw std::invalid_argument("the observer's state is damaged");
}

bool same(Range a, Range b) { return a.lo == b.lo && a.hi == b.hi; }

void observe_histogram(nb::handle source, nb::handle range_state, nb::handle count_state) {
  const Array x = Array::dense_float32(source);
  const Array ranges = state_array(range_state, NPY_FLOAT32, 2);
  const Array counts = state_array(count_state, NPY_FLOAT64, 1);
  Range& range = *ranges.data<Range>();
  const size_t bins = counts.size();

  Observed batch;
  {
    const ReleaseGilIfLarge released(x.size());
    batch = finite_range(x.data<float>(), x.size());
  }
  if (is_empty(batch.range)) return;

  // The state changes only under the GIL. If another thread widens it meanwhile, count again.
  Range wider;
  std::vector<double> added;
  do {
    wider = join(range, batch.range);
    const ReleaseGilIfLarge released(x.size());
    added = count_batch(x.data<float>(), x.size(), batch.has_infinity, wider, bins);
  } while (!same(wider, join(range, batch.range)));

  double* totals = counts.data<double>();
  if (!is_empty(range) && !same(range, wider)) rebin(totals, bins, range, wider);
  range = wider;
  for (size_t bin = 0; bin < bins; ++bin) totals[bin] += added[bin];
}

nb::tuple histogram_qparams(nb::handle range_state, nb::handle count_state, int32_t min_level,
                            int32_t max_level, bool symmetric) {
  const Range range = *state_array(range_state, NPY_FLOAT32, 2).data<Range>();
  const Array counts = state_array(count_state, NPY_FLOAT64, 1);
  if (is_empty(range)) return nb::make_tuple(1.0, 0);
  const KeptBins kept = search_range(counts.data<double>(), counts.size());
  const Qparams chosen =
      choose_qparams(range, counts.size(), kept, {{min_level, max_level}, symmetric});
  return nb::make_tuple(chosen.scale, chosen.zero_point);
}

}  // namespace

void bind_observers(nb::module_& module) {
  module.def("observe_histogram", observe_histogram);
  module.def("histogram_qparams", histogram_qparams);
}

}  // namespace opbench::python
