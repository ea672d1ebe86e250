target triple = "nvptx64-nvidia-cuda"

; PTX has only an approximate sine, which needs fast-math.
define float @wave(float %phase, float %gain) {
  %turned = fadd float %phase, %gain
  %sine = call float @llvm.sin.f32(float %turned)
  %scaled = fmul float %sine, %gain
  ret float %scaled
}

declare float @llvm.sin.f32(float)
