# The launch's own cost does not grow, so the time grows by a little under 3%.
question: Is 3% more work found?
source: kernels.cu
params:
  points: 250
  k: {from: 1, to: points, step: 1}
  n: floor(2^(22 + 2.0 * k / points))   # from 14 to 70 µs
  more: ceil(1.03 * n)
buffers:
  lhs: {type: float, size: more, init: 1 + rand()}
  rhs: {type: float, size: more, init: 1 + rand()}
launch: {threads: n, block: 256}
args: [lhs, rhs, 1.5, n]
variants:
  direct: multiply_direct
  more: {kernel: multiply_direct, launch: {threads: more}, args: [lhs, rhs, 1.5, more]}
check: skip   # the two do different work
