// Fills LLVM's intrusive lists as a full Debug build lays them out, then traps. With sentinel
// tracking, the list's own node has bit 2 (the value 4) of its `prev` set.

#include "llvm/ADT/ilist.h"
#include "llvm/ADT/simple_ilist.h"

#include <cstdint>

using Tracking = llvm::ilist_sentinel_tracking<true>;

struct Payload {
  int64_t Number;
};

// The payload comes first because in LLVM's IR, too, the node is not at the start of its object.
struct Item : Payload, llvm::ilist_node<Item, Tracking> {
  explicit Item(int64_t Number) : Payload{Number} {}
};

extern "C" {
[[gnu::used, gnu::retain]] llvm::ilist<Item, Tracking> owning_list;
[[gnu::used, gnu::retain]] llvm::simple_ilist<Item, Tracking> simple_list;
[[gnu::used, gnu::retain]] llvm::simple_ilist<Item, Tracking> empty_list;
}

int main() {
  for (int64_t Number : {10, 20, 30, 40, 50})
    owning_list.push_back(new Item(Number));
  static Item Items[] = {Item(1), Item(2), Item(3)};
  for (Item &I : Items)
    simple_list.push_back(I);
  // Nothing reads the lists, so the optimiser must be told to finish writing them.
  asm volatile("" ::: "memory");
  __builtin_trap();
}
