// Exits 0 unless @balance is miscompiled.
__attribute__((noinline)) int total(const int *amounts, int count) {
  int sum = 0;
  for (int i = 0; i < count; i++)
    sum += amounts[i];
  return sum;
}

__attribute__((noinline)) int balance(int income, int spending) { return (income - spending) / 3; }

int main(void) {
  volatile int count = 3;
  int income[] = {10, 20, 30}, spending[] = {5, 10, 15};
  return balance(total(income, count), total(spending, count)) != 10;
}
