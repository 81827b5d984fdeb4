// The observers. They share their drivers, which are in the folder above.
// An observer's state is NumPy arrays that Python owns, so copying and pickling need no help.
#include <stdexcept>
#include <string>

#include "channel_ranges.h"
#include "histogram.h"
#include "min_max.h"
#include "qparams.h"

#ifdef OPBENCH_PYTHON

#include "python/bindings.h"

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

Observed range_of(const Array& x) {
  const ReleaseGilIfLarge released(x.size());
  return finite_range(x.data<float>(), x.size());
}

void observe_range(nb::handle source, nb::handle range_state) {
  const Range batch = range_of(Array::dense_float32(source)).range;
  Range& range = *state_array(range_state, NPY_FLOAT32, 2).data<Range>();
  range = join(range, batch);
}

nb::tuple range_qparams(nb::handle range_state, int32_t min_level, int32_t max_level,
                        bool symmetric) {
  const Range range = *state_array(range_state, NPY_FLOAT32, 2).data<Range>();
  const Qparams chosen = choose_qparams(range, {{min_level, max_level}, symmetric});
  return nb::make_tuple(chosen.scale, chosen.zero_point);
}

// Takes the observer, since the first batch replaces its state, and that must happen under the GIL.
void observe_channels(nb::handle source, nb::handle axis, nb::handle observer) {
  const Array x = Array::dense_float32(source);
  const ChannelLayout layout = x.layout_along(x.checked_axis(axis));
  if (x.size() == 0) return;
  std::vector<Range> batch;
  {
    const ReleaseGilIfLarge released(x.size());
    batch = channel_ranges(x.data<float>(), layout);
  }
  Array state = state_array(nb::getattr(observer, "_ranges"), NPY_FLOAT32, 0);
  if (state.size() == 0) {
    state = Array::empty_vector(2 * batch.size(), NPY_FLOAT32);
    std::fill_n(state.data<Range>(), batch.size(), kEmptyRange);
    nb::setattr(observer, "_ranges", state.object());
  } else if (state.size() != 2 * batch.size()) {
    throw std::invalid_argument("the batch has " + std::to_string(batch.size()) +
                                " channels, but earlier ones had " +
                                std::to_string(state.size() / 2));
  }
  std::transform(batch.begin(), batch.end(), state.data<Range>(), state.data<Range>(), join);
}

nb::tuple channel_qparams(nb::handle range_state, int32_t min_level, int32_t max_level,
                          bool symmetric) {
  const Array state = state_array(range_state, NPY_FLOAT32, 0);
  const size_t channels = state.size() / 2, length = std::max<size_t>(channels, 1);
  const Array scales = Array::empty_vector(length, NPY_FLOAT64);
  const Array zero_points = Array::empty_vector(length, NPY_INT64);
  for (size_t i = 0; i < length; ++i) {
    const Range range = channels ? state.data<Range>()[i] : kEmptyRange;
    const Qparams chosen = choose_qparams(range, {{min_level, max_level}, symmetric});
    scales.data<double>()[i] = chosen.scale;
    zero_points.data<int64_t>()[i] = chosen.zero_point;
  }
  return nb::make_tuple(scales.object(), zero_points.object());
}

void observe_histogram(nb::handle source, nb::handle range_state, nb::handle count_state) {
  const Array x = Array::dense_float32(source);
  const Array ranges = state_array(range_state, NPY_FLOAT32, 2);
  const Array counts = state_array(count_state, NPY_FLOAT64, 1);
  Range& range = *ranges.data<Range>();
  const size_t bins = counts.size();

  const Observed batch = range_of(x);
  if (is_empty(batch.range)) return;

  double* totals = counts.data<double>();
  if (x.size() <= kFewValues) {
    range = widen_histogram(totals, bins, range, batch.range);
    return count_few(x.data<float>(), x.size(), range, bins, totals);
  }

  // The state changes only under the GIL. If another thread widens it meanwhile, count again.
  Range counted;
  std::vector<double> added;
  do {
    counted = join(range, batch.range);
    const ReleaseGilIfLarge released(x.size());
    added = count_batch(x.data<float>(), x.size(), batch.has_infinity, counted, bins);
  } while (!same(counted, join(range, batch.range)));
  range = widen_histogram(totals, bins, range, batch.range);
  for (size_t bin = 0; bin < bins; ++bin) totals[bin] += added[bin];
}

nb::tuple histogram_qparams(nb::handle range_state, nb::handle count_state, int32_t min_level,
                            int32_t max_level, bool symmetric, bool approximate) {
  const Range range = *state_array(range_state, NPY_FLOAT32, 2).data<Range>();
  const Array counts = state_array(count_state, NPY_FLOAT64, 1);
  if (is_empty(range)) return nb::make_tuple(1.0, 0);
  const KeptBins kept = search_range(counts.data<double>(), counts.size(),
                                     approximate ? Search::approximate : Search::exact);
  const Qparams chosen =
      choose_qparams(range, counts.size(), kept, {{min_level, max_level}, symmetric});
  return nb::make_tuple(chosen.scale, chosen.zero_point);
}

void define_functions(nb::module_& module) {
  define(module, "observe_range", observe_range);
  define(module, "range_qparams", range_qparams);
  define(module, "observe_channels", observe_channels);
  define(module, "channel_qparams", channel_qparams);
  define(module, "observe_histogram", observe_histogram);
  define(module, "histogram_qparams", histogram_qparams);
}

const Bindings bindings(define_functions);

}  // namespace
}  // namespace opbench::python

#else

#include "standalone/family.h"

namespace opbench::standalone {
namespace {

Call channel_ranges_call(Generator& make, ChannelLayout layout) {
  const Buffer x = make.floats(count_of(layout), make.scale(true), false);
  const auto run = [=] { return copy_of(channel_ranges(x.as<float>(), layout)); };
  return {"channel_ranges", {array(x, "float32", shape_of(layout))}, run};
}

// Observes two batches. Gives the counts, then each search's scale and zero point.
Call histogram_call(Generator& make, size_t count, size_t bins) {
  const double size = make.scale(true);
  const std::vector<Buffer> batches{make.floats(count, size, false),
                                    make.floats(count, 1.5 * size, false)};
  for (const Buffer& x : batches) *x.as<float>() = 0;  // at least one finite value
  const auto run = [=] {
    std::vector<double> found(bins);
    Range range = kEmptyRange;
    for (const Buffer& x : batches) {
      const auto [own, has_infinity] = finite_range(x.as<float>(), count);
      range = widen_histogram(found.data(), bins, range, own);
      if (count <= kFewValues / 4) {
        count_few(x.as<float>(), count, range, bins, found.data());
        continue;
      }
      const auto added = count_batch(x.as<float>(), count, has_infinity, range, bins);
      for (size_t bin = 0; bin < bins; ++bin) found[bin] += added[bin];
    }
    for (Search search : {Search::exact, Search::approximate}) {
      const KeptBins kept = search_range(found.data(), bins, search);
      const Qparams chosen = choose_qparams(range, bins, kept, {{0, 255}, false});
      found.insert(found.end(), {double{chosen.scale}, double(chosen.zero_point)});
    }
    return copy_of(found);
  };
  return {"histogram", {bins, array(batches[0], "float32"), array(batches[1], "float32")}, run};
}

void checked_calls(Generator& make, size_t count, const Check& check) {
  for (ChannelLayout layout :
       {ChannelLayout{1, 1, count}, {2, 3, count}, {9, count, 1}, {count, 3, 1}}) {
    check(channel_ranges_call(make, layout));
  }
  check(histogram_call(make, count, make.between(1, 300)));
}

void threaded_calls(Generator& make, const Check& check) {
  check(channel_ranges_call(make, {350'003, 3, 1}));
  check(histogram_call(make, 270'001, 100));
}

void timed_calls(Generator& make, const Time& time) {
  time("MinMaxObserver", {}, channel_ranges_call(make, {1, 1, kTimedCount}));
  time("HistogramOfTwoBatches", {}, histogram_call(make, kTimedCount, 2048));
  for (const auto& [name, layout] : kTimedLayouts) {
    time("PerChannelMinMaxObserver", {{"axis", "1"}, {"layout", name}},
         channel_ranges_call(make, layout));
  }
}

const Family family(checked_calls, threaded_calls, timed_calls);

}  // namespace
}  // namespace opbench::standalone

#endif
