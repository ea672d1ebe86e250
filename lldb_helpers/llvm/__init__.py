"""Private. What LLVM's objects are, and how to find, validate and print them."""
