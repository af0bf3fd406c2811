question: How long does it take to compile, check and rank 200 template instances?
source: ../timing/kernels.cu
params: {n: 2^22}
buffers:
  in: {type: float, size: n, init: rand()}
  out: {type: float, size: n}
args: [in, out, n]
variants:
  doubled:
    kernel: double_each<block, per_thread>
    params:
      block: {from: 32, to: 640, step: 32}
      per_thread: {from: 1, to: 10, step: 1}
    launch: {threads: ceil(n / per_thread), block: block}
check:
  out: {equals: "2 * in[i]"}
bytes: 8 * n
