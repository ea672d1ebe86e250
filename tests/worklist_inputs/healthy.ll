; Gives SROA, GVN, DSE, IndVarSimplify and InstCombine each some instructions to erase.
declare void @use(i32)
declare i32 @writes(ptr) memory(argmem: write) nounwind willreturn

define i32 @work(ptr %p, i32 %n) {
entry:
  %pair = alloca { i32, i32 }
  %second = getelementptr { i32, i32 }, ptr %pair, i32 0, i32 1
  store i32 %n, ptr %pair
  store i32 2, ptr %second
  %a = load i32, ptr %pair
  %b = load i32, ptr %second
  %scratch1 = alloca i32
  %scratch2 = alloca i32
  %ignored1 = call i32 @writes(ptr nocapture %scratch1)
  %ignored2 = call i32 @writes(ptr nocapture %scratch2)
  %x = add i32 %a, %b
  %y = add i32 %a, %b
  %z = add i32 %y, 0
  %w = mul i32 %z, 1
  store i32 %x, ptr %p
  store i32 %w, ptr %p
  %again = load i32, ptr %p
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %twin = phi i32 [ 0, %entry ], [ %twin.next, %loop ]
  %small = icmp slt i32 %i, 1000
  %pick = select i1 %small, i32 %twin, i32 %again
  call void @use(i32 %pick)
  %next = add nsw i32 %i, 1
  %twin.next = add nsw i32 %twin, 1
  %more = icmp slt i32 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  %last = phi i32 [ %next, %loop ]
  %sum = add i32 %last, %again
  ret i32 %sum
}
