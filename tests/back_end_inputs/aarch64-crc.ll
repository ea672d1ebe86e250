target triple = "aarch64-unknown-linux-gnu"

define i32 @blend(i32 %a, i32 %b) {
  %sum = add i32 %a, %b
  ret i32 %sum
}

; The CRC extension is not enabled.
define i32 @checksum(i32 %seed, i32 %byte, i1 %twice) {
start:
  %first = mul i32 %seed, %byte
  br i1 %twice, label %again, label %done

again:
  %mixed = xor i32 %first, %byte
  %crc = call i32 @llvm.aarch64.crc32b(i32 %mixed, i32 %byte)
  %last = call i32 @llvm.aarch64.crc32b(i32 %crc, i32 %seed)
  %scaled = mul i32 %last, %seed
  br label %done

done:
  %result = phi i32 [ %first, %start ], [ %scaled, %again ]
  ret i32 %result
}

declare i32 @llvm.aarch64.crc32b(i32, i32)
