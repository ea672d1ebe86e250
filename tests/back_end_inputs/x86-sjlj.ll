target triple = "x86_64-unknown-linux-gnu"

define i32 @healthy(i32 %x) {
  ret i32 %x
}

; The dispatch block of setjmp/longjmp exceptions is emitted with bad machine code.
define void @guarded() personality ptr @__gxx_personality_sj0 {
start:
  invoke void @risky() to label %done unwind label %caught

caught:
  %pad = landingpad { ptr, i32 } catch ptr null
  br label %done

done:
  ret void
}

declare void @risky()
declare i32 @__gxx_personality_sj0(...)
