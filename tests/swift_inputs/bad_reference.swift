// Hands the runtime a pointer to no object. The argument is "retain" or "release", then the pointer.
final class Box {}

func box(_ bits: UInt) -> Unmanaged<Box> { .fromOpaque(UnsafeRawPointer(bitPattern: bits)!) }

@inline(never) func retain(_ bits: UInt) {
  _ = box(bits).retain()
  print("retained")
}

@inline(never) func release(_ bits: UInt) {
  box(bits).release()
  print("released")
}

let bits = UInt(CommandLine.arguments[2], radix: 16)!
if CommandLine.arguments[1] == "retain" { retain(bits) } else { release(bits) }
