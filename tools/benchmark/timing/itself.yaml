question: Is a kernel ever said to differ from itself?
source: kernels.cu
params:
  points: 500
  k: {from: 1, to: points, step: 1}
  n: floor(2^(14 + 10.0 * k / points))   # from the launch floor to 70 µs
buffers:
  lhs: {type: float, size: n, init: 1 + rand()}
  rhs: {type: float, size: n, init: 1 + rand()}
launch: {threads: n, block: 256}
args: [lhs, rhs, 1.5, n]
variants:
  direct: multiply_direct
  again: multiply_direct
