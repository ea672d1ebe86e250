; The faulty passes and programs fail on @victim only. There are no pointers here, so that
; LLVM 14 reads this file too.
target triple = "x86_64-unknown-linux-gnu"

define i32 @decoy_first(i32 %n) {
entry:
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 3
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit

exit:
  ret i32 %next
}

define i32 @decoy_callee(i32 %x) {
entry:
  %square = mul i32 %x, %x
  ret i32 %square
}

define i32 @victim(i32 %n, i32 %seed) {
entry:
  %start = call i32 @decoy_callee(i32 %seed)
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %start, %entry ], [ %total, %loop ]
  %scaled = mul i32 %i, 7
  %mixed = xor i32 %scaled, %seed
  %total = add i32 %sum, %mixed
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit

exit:
  %result = sub i32 %total, %n
  ret i32 %result
}

define i32 @decoy_last(i32 %n) {
entry:
  %start = call i32 @victim(i32 %n, i32 5)
  br label %loop

loop:
  %left = phi i32 [ %start, %entry ], [ %half, %loop ]
  %half = lshr i32 %left, 1
  %again = icmp ugt i32 %half, %n
  br i1 %again, label %loop, label %exit

exit:
  ret i32 %half
}
