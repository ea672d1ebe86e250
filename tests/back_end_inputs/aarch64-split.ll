target triple = "aarch64-unknown-linux-gnu"

; NEON has no 256-bit vectors. The other calls are ready for the legalizer at the same time.
define void @saturate(ptr %p, ptr %q, <4 x i32> %x, <4 x i32> %y) {
  %wide = load <8 x i32>, ptr %p
  %before = call <4 x i32> @llvm.aarch64.neon.shadd.v4i32(<4 x i32> %x, <4 x i32> %y)
  %sum = call <8 x i32> @llvm.aarch64.neon.sqadd.v8i32(<8 x i32> %wide, <8 x i32> %wide)
  %after = call <4 x i32> @llvm.aarch64.neon.uhadd.v4i32(<4 x i32> %before, <4 x i32> %y)
  store <8 x i32> %sum, ptr %p
  store <4 x i32> %after, ptr %q
  ret void
}

declare <8 x i32> @llvm.aarch64.neon.sqadd.v8i32(<8 x i32>, <8 x i32>)
declare <4 x i32> @llvm.aarch64.neon.shadd.v4i32(<4 x i32>, <4 x i32>)
declare <4 x i32> @llvm.aarch64.neon.uhadd.v4i32(<4 x i32>, <4 x i32>)
