// Prints 0 as written, and 1 once the optimiser assumes that an Int32 and a Float can't overlap.
@inline(never)
func overwrite(_ whole: UnsafeMutablePointer<Int32>, _ real: UnsafeMutablePointer<Float>) -> Int32 {
  whole.pointee = 1
  real.pointee = 0
  return whole.pointee
}

let raw = UnsafeMutableRawPointer.allocate(byteCount: 4, alignment: 4)
print(overwrite(raw.assumingMemoryBound(to: Int32.self), raw.assumingMemoryBound(to: Float.self)))
