# Each format's kernels are checked against a reference of their own, which reads the same rounded
# weights. Their error is given against the experiment's reference, which reads the original ones.
question: What does each precision of the weights buy in a matrix-vector product, and at what error?
source: ../kernels/gemv.cu
params: {rows: 14336, cols: 4096, groups: rows * cols / 128}
smoke: {rows: 64, cols: 1024}
check_at: [{rows: 37, cols: 1152}]   # a ragged last block, and idle threads
buffers:
  w: {type: bfloat16, shape: [rows, cols], init: 0.02 * randn()}
  w8: {type: fp8_e4m3, shape: [rows, cols]}
  w4: {type: uint8, shape: [rows, cols / 2]}
  scales8: {type: bfloat16, size: groups}
  scales4: {type: bfloat16, size: groups}
  x: {type: bfloat16, size: cols, init: randn()}
  y: {type: bfloat16, size: rows}
setup:
  - {kernel: quantise<Fp8>, launch: {threads: groups, block: 64}, args: [w, w8, scales8, groups]}
  - {kernel: quantise<Int4>, launch: {threads: groups, block: 64}, args: [w, w4, scales4, groups]}
args: [w, null, x, y, rows, cols]
launch: {grid: ceil(rows / 8), block: [32, 8]}
bytes: 2 * rows * cols
reference: {kernel: gemv_exact<Bf16>, launch: &row_each {threads: rows, block: 64}}
variants:
  cublas: {source: ../kernels/gemv_cublas.cu, host: gemv_cublas, args: [w, x, y, rows, cols]}
  bf16_plain: gemv_plain<Bf16>
  # To tune them again: --set per_block=1,2,4,8,16
  bf16_tuned:
    kernel: gemv_tuned<Bf16, per_block>
    params: {per_block: 1}
    launch: &tuned {grid: ceil(rows / per_block), block: 32 * ceil(cols / 1024)}
  fp8_plain: &fp8
    kernel: gemv_plain<Fp8>
    args: [w8, scales8, x, y, rows, cols]
    reference: {kernel: gemv_exact<Fp8>, launch: *row_each}
    bytes: rows * cols + 2 * groups
  fp8_tuned:
    <<: *fp8
    kernel: gemv_tuned<Fp8, per_block>
    params: {per_block: 2}
    launch: *tuned
  int4_plain: &int4
    kernel: gemv_plain<Int4>
    args: [w4, scales4, x, y, rows, cols]
    reference: {kernel: gemv_exact<Int4>, launch: *row_each}
    bytes: rows * cols / 2 + 2 * groups
  int4_tuned:
    <<: *int4
    kernel: gemv_tuned<Int4, per_block>
    params: {per_block: 16}
    launch: *tuned
