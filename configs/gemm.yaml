# A matrix product from plain to tuned. A GPU skips the steps that it lacks the instructions for.
question: Can a bfloat16 matrix product written by hand match cuBLAS?
source: ../kernels/gemm.cu
params: {n: [1024, 4096, 8192], mode: [cold, loop], tiles: ceil(n / 128) * ceil(n / 256)}
smoke: {n: 72, mode: cold}
check_at: [{n: 328}]   # ragged tiles, an odd number of them, and a short last step
cache: mode
buffers:
  a: {type: bfloat16, shape: [n, n], init: randn()}
  b: {type: bfloat16, shape: [n, n], init: randn()}
  c: {type: bfloat16, shape: [n, n]}
args: [a, b, c, n]
flops: 2 * n^3
variants:
  cublas: {source: ../kernels/gemm_cublas.cu, host: gemm_cublas}
  plain: {kernel: gemm_plain, launch: {threads: [n, n], block: [16, 16]}, where: n <= 1024}
  tiled: {kernel: gemm_tiled, launch: {grid: [ceil(n / 64), ceil(n / 64)], block: [16, 16]}, where: n <= 4096}
  mma:
    source: ../kernels/gemm_mma.cu
    kernel: gemm_mma
    launch: {grid: [ceil(n / 128), ceil(n / 128)], block: 256}
  wgmma:
    source: ../kernels/gemm_hopper.cu
    flags: [-arch=sm_90a]
    kernel: gemm_wgmma
    launch: {grid: [ceil(n / 256), ceil(n / 128)], block: 256, shared: 48 * 1024 + 8}
    args:
      - &a {tensor_map: a, box: [128, 64], swizzle: 128}
      - &b {tensor_map: b, box: [128, 64], swizzle: 128}
      - c
      - n
  pipelined: &pipelined
    source: ../kernels/gemm_hopper.cu
    flags: [-arch=sm_90a]
    kernel: gemm_pipelined<stages, cluster, slots>
    params: {stages: 4, slots: 2, cluster: 1, band: 2048, blocks: tiles}
    launch: {grid: blocks, block: 288, cluster: cluster, shared: (48 * stages + 16 * slots) * 1024 + 16 * stages}
    args: [*a, *b, {tensor_map: c, box: [16, 64], swizzle: 128}, n, band]
  persistent:
    <<: *pipelined
    params: {stages: 4, slots: 2, cluster: 1, band: 2048, blocks: sm_count}
  # To tune it again: --only gemm/tuned --set stages=3,4 --set slots=1,2,4 --set cluster=1,2
  #                   --set band=512,1024,2048,4096 --set blocks=128,132
  tuned:
    <<: *pipelined
    params: {stages: 4, slots: 2, cluster: 2, band: 2048, blocks: "min(128, sm_count / 2 * 2)"}
budget: 1
