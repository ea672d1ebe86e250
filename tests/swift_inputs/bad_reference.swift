// Hands the runtime a pointer to no object. Give "retain" or "release", then the pointer in hex.
import Glibc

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

// An object whose metadata pointer is gone, as after a free.
func overwritten() -> UInt {
  let object = Unmanaged.passRetained(Box()).toOpaque()
  object.storeBytes(of: 0xbad0000, as: Int.self)
  print(String(UInt(bitPattern: object), radix: 16))
  fflush(nil)
  return UInt(bitPattern: object)
}

let bits = UInt(CommandLine.arguments[2], radix: 16) ?? overwritten()
if CommandLine.arguments[1] == "retain" { retain(bits) } else { release(bits) }
