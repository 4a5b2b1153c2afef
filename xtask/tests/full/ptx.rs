//! The `tensor` rung's inline PTX, through NVIDIA's assembler. That needs no GPU.

use crate::support::Scratch;

/// Clang knows only older versions of PTX, but passes inline instructions on unread.
const ASSEMBLE: &str = r#"
set -e
clang=$(compgen -c clang | grep -E '^clang(-[0-9]+)?$' | sort -V | tail -1)
emulate="$ROOT/engines/convolution_engine/tests/data/emulate.txt"
for width in 15 17 19 21; do
  options=$(convolution --kernel tensor -f $width --border reflect --flags "$emulate" --dump dump \
    --build-log 2>&1 | sed -n 's/^Build log of tensor.cl.* (\(.*\)-D EMULATE_MMA):$/\1/p')
  for order in '' '-D ORDERED_METADATA'; do
    $clang -x cl -cl-std=CL1.2 -target nvptx64-nvidia-cuda -march=sm_80 -O2 -S $options $order \
      "$ROOT/engines/convolution_engine/kernels/tensor.cl" -o tensor.ptx
    sed -i 's/^\.version .*/.version 8.5/' tensor.ptx
    grep -q mma.sp tensor.ptx
    for gpu in sm_80 sm_90; do
      nvidia/cuda_nvcc/bin/ptxas --compile-only --gpu-name $gpu tensor.ptx
      echo assembled
    done
  done
done"#;

#[test]
fn the_tensor_rung_assembles_for_ampere_and_hopper() {
    let scratch = Scratch::new();
    scratch
        .run("python3 -m venv pip && pip/bin/pip install -t . nvidia-cuda-nvcc-cu12==12.6.85")
        .code(0);
    assert_eq!(scratch.run(ASSEMBLE).code(0).stdout.matches("assembled").count(), 16);
}
