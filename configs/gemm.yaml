# A matrix product from plain to tuned. A GPU skips the steps that it lacks the instructions for.
defaults:
  source: ../kernels/gemm.cu
  params: {n: [1024, 2048, 4096, 8192]}
  smoke: {n: 72}
  check_at: [{n: 328}]   # ragged tiles, an odd number of them, and a short last step
  buffers:
    a: {type: bfloat16, shape: [n, n], init: randn()}
    b: {type: bfloat16, shape: [n, n], init: randn()}
    c: {type: bfloat16, shape: [n, n]}
  args: [a, b, c, n]
  flops: 2 * n^3
  budget: 1
experiments:
  - name: gemm
    question: Can a bfloat16 matrix product written by hand match cuBLAS?
    params: {mode: cold}
    cache: mode
    variants:
      cublas: &cublas {source: ../kernels/gemm_cublas.cu, host: gemm_cublas}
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
          - {tensor_map: a, box: [128, 64], swizzle: 128}
          - {tensor_map: b, box: [128, 64], swizzle: 128}
          - c
          - n
      pipelined: &pipelined
        source: ../kernels/gemm_hopper.cu
        flags: [-arch=sm_90a]
        kernel: gemm_pipelined<rows, columns, stages, cluster>
        params: {rows: 128, columns: 256, stages: 4, cluster: 1, band: 2048, blocks: ceil(n / 128) * ceil(n / 256)}
        launch:
          grid: blocks
          block: 2 * rows + 32
          cluster: cluster
          shared: stages * (128 * (rows + columns) + 16) + 256 * rows
        args:
          - {tensor_map: a, box: [rows, 64], swizzle: 128}
          - {tensor_map: b, box: [columns / cluster, 64], swizzle: 128}
          - {tensor_map: c, box: [16, 64], swizzle: 128}
          - n
          - band
      persistent:
        <<: *pipelined
        params: {rows: 128, columns: 256, stages: 4, cluster: 1, band: 2048, blocks: sm_count}
      # To tune it again: --only gemm_sustained/tuned --set rows=64,128 --set columns=128,256 --set stages=4,6
      #                   --set cluster=1,2 --set band=1024,2048 --set blocks=128,132
      tuned: &tuned
        <<: *pipelined
        params:
          rows: "n <= 1024 ? 64 : 128"
          columns: "n <= 1024 ? 128 : 256"
          stages: "n <= 1024 ? 6 : 4"
          cluster: "n <= 1024 ? 1 : 2"
          band: 2048
          blocks: min(128, sm_count / 2 * 2)

  - name: gemm_sustained   # add --energy for the joules
    question: Does that matrix product keep up with cuBLAS in a long loop, at the power limit?
    cache: loop
    variants: {cublas: *cublas, tuned: *tuned}
