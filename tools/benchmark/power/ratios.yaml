question: Is the ratio of two kernels' times right while other processes use the GPU?
source: spin.cu
params:
  k: {from: 0, to: 99, step: 1}
  steps: floor(4500 * 10^(2.7 * k / 99))   # from 10 µs to 5 ms, and twice that
buffers: {y: {type: float, size: 32}}
launch: {grid: 1, block: 32}
check: {y: {equals: i}}
budget: 0.1
variants:
  once: {kernel: spin, args: [y, steps]}
  twice: {kernel: spin, args: [y, 2 * steps]}
