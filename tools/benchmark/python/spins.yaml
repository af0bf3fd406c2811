question: How much too long does a known time read, launched from Python?
source: extension.cu
params:
  ns: [0, 2000, 10000, 100000]
variants:
  spin: {python: launch_spin(ns)}
