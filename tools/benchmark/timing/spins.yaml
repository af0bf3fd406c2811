question: How much too long does a known time read?
source: kernels.cu
params:
  ns: [0, 2000, 10000, 100000]
launch: {grid: 1, block: 1}
args: [ns]
variants: [spin]
