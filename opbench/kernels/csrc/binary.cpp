#include "binary.h"

#include "dispatch.h"
#include "quantize.h"
#include "thread_pool.h"

namespace opbench {
namespace {

struct Loops {
  decltype(KernelTable::add) KernelTable::* by_value;
  decltype(KernelTable::add_rows) KernelTable::* by_row;
};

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
void run(Loops loops, Operand a, Operand b, uint8_t* out, size_t count, QType type,
         const BinaryParams& params, float largest) {
  const float factors[] = {params.a_scale, params.b_scale, params.multiplier};
  const KernelTable& table = largest < 0x1p29f ? table_for(factors, 3) : scalar_table();
  record_trace(table, b.repeats > 1 ? "float32, by rows" : "float32");
  if (count == 0) return;
  if (b.repeats > 1) {
    return parallel_for(count / b.repeats, kByteGrain / 2 / b.repeats + 1, [&](Span rows) {
      (table.*loops.by_row)(a.values, b.values, out, rows, b.repeats, type, params);
    });
  }
  parallel_for(count, kByteGrain / 2, [&](Span span) {
    const size_t at = span.begin;
    (table.*loops.by_value)(a.values + at, b.values + at, out + at, span.end - at, type, params);
  });
}

}  // namespace

void add(Operand a, Operand b, uint8_t* out, Affine result, size_t count, QType type) {
  const BinaryParams params = params_of(a, b, result);
  const float largest = (256 * params.a_scale + 256 * params.b_scale) * params.multiplier;
  run({&KernelTable::add, &KernelTable::add_rows}, a, b, out, count, type, params, largest);
}

void mul(Operand a, Operand b, uint8_t* out, Affine result, size_t count, QType type) {
  BinaryParams params = params_of(a, b, result);
  params.multiplier = params.a_scale * params.b_scale * params.multiplier;
  run({&KernelTable::mul, &KernelTable::mul_rows}, a, b, out, count, type, params,
      65536 * params.multiplier);
}

}  // namespace opbench
