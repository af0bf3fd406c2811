question: Is a kernel ever said to differ from itself, launched from Python?
params:
  k: {from: 1, to: 100, step: 1}
  n: floor(2^(14 + 0.1 * k))   # from the launch floor to 70 µs
buffers:
  lhs: {type: float, size: n, init: 1 + rand()}
  rhs: {type: float, size: n, init: 1 + rand()}
launch: {threads: n, block: 256}
args: [lhs, rhs, 1.5, n]
variants:
  by_name: {source: ../timing/kernels.cu, kernel: multiply_direct}
  from_python: {source: extension.cu, python: "launch_multiply(lhs.data_ptr(), rhs.data_ptr(), n)"}
