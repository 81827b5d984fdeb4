// glibc maps every allocation of 32 MiB or more afresh, and the system then clears its pages, which
// takes longer than any kernel here. So the last such output to be freed is kept for the next one.
// The system may take its pages back whenever it is short of memory.
#include "python/memory.h"

#include <sys/mman.h>

#include <utility>

namespace opbench::python {

// Python 3.11's header declares these two without C linkage.
extern "C" int PyTraceMalloc_Track(unsigned domain, uintptr_t address, size_t bytes);
extern "C" int PyTraceMalloc_Untrack(unsigned domain, uintptr_t address);

namespace {

constexpr size_t kLine = 64, kLeastMapped = (size_t{32} << 20) - 8192,
                 kMostKept = size_t{256} << 20;
constexpr unsigned kTracingDomain = 0x0b0e;

struct Mapping {
  void* start;
  size_t bytes;
};

// The GIL guards it.
Mapping spare{};

void unmap(Mapping mapping) {
  if (mapping.start) munmap(mapping.start, mapping.bytes);
}

Mapping take_mapping(size_t bytes) {
  const Mapping kept = std::exchange(spare, {});
  if (kept.bytes >= bytes && kept.bytes / 2 < bytes) return kept;
  unmap(kept);
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  madvise(start, bytes, MADV_HUGEPAGE);
#endif
  return {start, bytes};
}

void give_back(void* held) noexcept {
  const Mapping mapping = *static_cast<Mapping*>(held);
  delete static_cast<Mapping*>(held);
  PyTraceMalloc_Untrack(kTracingDomain, reinterpret_cast<uintptr_t>(mapping.start));
  if (mapping.bytes > kMostKept) return unmap(mapping);
  madvise(mapping.start, mapping.bytes, MADV_FREE);
  unmap(std::exchange(spare, mapping));
}

}  // namespace

Memory aligned_memory(size_t bytes) {
  if (bytes < kLeastMapped) {
    const Array owner = Array::empty_vector(bytes + kLine, NPY_UINT8);
    uint8_t* start = owner.data<uint8_t>();
    return {start + -reinterpret_cast<uintptr_t>(start) % kLine, owner.object()};
  }
  const Mapping mapping = take_mapping(bytes);
  // Reused or not, the output counts in a measurement of peak memory, as NumPy's own arrays do.
  PyTraceMalloc_Track(kTracingDomain, reinterpret_cast<uintptr_t>(mapping.start), bytes);
  return {mapping.start, nb::capsule(new Mapping(mapping), give_back)};
}

}  // namespace opbench::python
