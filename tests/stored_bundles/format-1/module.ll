; ModuleID = 'victim.ll'
source_filename = "victim.ll"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i32 @decoy_first(i32 %n) {
entry:
  br label %loop

loop:                                             ; preds = %loop, %entry
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 3
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit

exit:                                             ; preds = %loop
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

loop:                                             ; preds = %loop, %entry
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ %start, %entry ], [ %total, %loop ]
  %mixed = xor i32 %scaled, %seed
  %scaled = mul i32 %i, 7
  %total = add i32 %sum, %mixed
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit

exit:                                             ; preds = %loop
  %result = sub i32 %total, %n
  ret i32 %result
}

define i32 @decoy_last(i32 %n) {
entry:
  %start = call i32 @victim(i32 %n, i32 5)
  br label %loop

loop:                                             ; preds = %loop, %entry
  %left = phi i32 [ %start, %entry ], [ %half, %loop ]
  %half = lshr i32 %left, 1
  %again = icmp ugt i32 %half, %n
  br i1 %again, label %loop, label %exit

exit:                                             ; preds = %loop
  ret i32 %half
}
