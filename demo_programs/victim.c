// Input for clang with the faulty passes. Exits 0 unless victim() was miscompiled.

__attribute__((noinline)) int decoy_first(int x) { return x * x; }

__attribute__((noinline)) int victim(int n, int seed) {
  int total = decoy_first(seed);
#pragma clang loop vectorize(disable) interleave(disable) unroll(disable)
  for (int i = 0; i < n; i++)
    total += (i * 7) ^ seed;
  return total - n;
}

__attribute__((noinline)) int decoy_last(int n) { return victim(n, n + 1) + 1; }

int main(void) {
  volatile int n = 4;
  return decoy_last(n) == 56 ? 0 : 1;
}
