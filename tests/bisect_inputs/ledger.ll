define i32 @fee(i32 %amount) {
  %fee = udiv i32 %amount, 50
  ret i32 %fee
}

; instcombine makes a subtraction of this, which is what the planted bugs look for.
define i32 @balance(i32 %income, i32 %spending) {
  %negated = mul i32 %spending, -1
  %left = add i32 %income, %negated
  %share = sdiv i32 %left, 3
  ret i32 %share
}

define i32 @interest(i32 %amount) {
  %interest = mul i32 %amount, 3
  ret i32 %interest
}
