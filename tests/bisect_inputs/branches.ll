; Lanai's branch folding leaves machine code for this that the machine verifier rejects.
define i32 @pick(i32 %a, i32 %b, ptr %out) {
start:
  %less = icmp slt i32 %a, %b
  br i1 %less, label %store, label %done

store:
  store i32 %a, ptr %out
  br label %done

done:
  ret i32 %b
}
