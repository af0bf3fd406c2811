question: How long does an answer take?
source: ../timing/kernels.cu
params:
  n: [2^16, 2^20, 2^24, 2^26]
buffers:
  lhs: {type: float, size: n, init: 1 + rand()}
  rhs: {type: float, size: n, init: 1 + rand()}
launch: {threads: n, block: 256}
args: [lhs, rhs, 1.5, n]
variants:
  direct: multiply_direct
  staged: multiply_staged<false>
  stored_back: multiply_staged<true>
bytes: 12 * n
