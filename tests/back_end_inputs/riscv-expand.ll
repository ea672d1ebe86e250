target triple = "riscv32-unknown-elf"

; An intrinsic of another target, with an operand that this one has to expand.
define i32 @digest(i32 %seed, i64 %word) {
  %flipped = xor i32 %seed, 85
  %crc = call i32 @llvm.aarch64.crc32x(i32 %flipped, i64 %word)
  ret i32 %crc
}

declare i32 @llvm.aarch64.crc32x(i32, i64)
