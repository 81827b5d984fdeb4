#include "binary.h"

#include "dispatch.h"
#include "quantize.h"
#include "thread_pool.h"

namespace opbench {
namespace {

using BinaryKernel = decltype(KernelTable::add);

BinaryParams params_of(Operand a, Operand b, Affine result) {
  return {a.affine.zero_point,
          b.affine.zero_point,
          result.zero_point,
          checked_scale(a.affine.scale),
          checked_scale(b.affine.scale),
          1.f / checked_scale(result.scale)};
}

// `largest` bounds a result before rounding. The vector paths spend nothing on guarding against
// huge ones, so absurd scales go to the scalar path, which does.
void run(BinaryKernel KernelTable::*kernel, Operand a, Operand b, uint8_t* out, size_t count,
         QType type, const BinaryParams& params, float largest) {
  const float factors[] = {params.a_scale, params.b_scale, params.multiplier};
  const KernelTable& table = largest < 0x1p29f ? table_for(factors, 3) : scalar_table();
  record_trace(table, "float32");
  if (count == 0) return;
  parallel_for(count, kByteGrain / 2, [&](Span span) {
    const size_t at = span.begin;
    (table.*kernel)(a.values + at, b.values + at, out + at, span.end - at, type, params);
  });
}

}  // namespace

void add(Operand a, Operand b, uint8_t* out, Affine result, size_t count, QType type) {
  const BinaryParams params = params_of(a, b, result);
  const float largest = (256 * params.a_scale + 256 * params.b_scale) * params.multiplier;
  run(&KernelTable::add, a, b, out, count, type, params, largest);
}

void mul(Operand a, Operand b, uint8_t* out, Affine result, size_t count, QType type) {
  BinaryParams params = params_of(a, b, result);
  params.multiplier = params.a_scale * params.b_scale * params.multiplier;
  run(&KernelTable::mul, a, b, out, count, type, params, 65536 * params.multiplier);
}

}  // namespace opbench
