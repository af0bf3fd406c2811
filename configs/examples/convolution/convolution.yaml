question: From what radius does a tile in shared memory pay?
source: convolution.cu
params:
  w: 1920
  h: 1080
  radius: [1, 2, 4]
smoke: {w: 50, h: 35}
defines: {RADIUS: radius}
symbols:
  c_weights: 1.0 / (i + 1)
buffers:
  in: {type: float, size: w * h, init: rand()}
  out: {type: float, size: w * h}
  weights: {type: float, size: (2 * radius + 1)^2, init: 1.0 / (i + 1)}  # the reference's copy
launch: {threads: [w, h], block: [16, 16]}
args: [&in [in, {int: w}, {int: h}], &out [out, {int: w}, {int: h}]]  # two Image structs
reference: {cpu: convolve_cpu, args: [*in, *out, weights]}
variants:
  direct: convolve_direct
  tiled: convolve_tiled
items: w * h
