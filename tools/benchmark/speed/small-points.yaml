question: What does a point cost?
source: ../timing/kernels.cu
params:
  points: 1000
  k: {from: 1, to: points, step: 1}
  n: 2^12 + 64 * k
buffers:
  lhs: {type: float, size: n, init: 1 + rand()}
  rhs: {type: float, size: n, init: 1 + rand()}
launch: {threads: n, block: 256}
args: [lhs, rhs, 1.5, n]
variants:
  direct: multiply_direct
  staged: multiply_staged<false>
  stored_back: multiply_staged<true>
