// The same sum, in an order that suits the caches or, with -DSLOWED, in one that does not.
extern "C" long total(const int* values, long side) {
  long sum = 0;
  for (long outer = 0; outer < side; ++outer) {
    for (long inner = 0; inner < side; ++inner) {
#ifdef SLOWED
      sum += values[inner * side + outer];
#else
      sum += values[outer * side + inner];
#endif
    }
  }
  return sum;
}
