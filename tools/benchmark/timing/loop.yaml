defaults:
  source: loop.cu
  cache: loop
  buffers:
    in: {type: float, size: n, init: rand()}
    out: {type: float, size: n}
  launch: {threads: n, block: 128}
  args: [in, out, n]
experiments:
  - {name: short, params: {n: 132 * 128}, variants: [chain<4>, chain<16>, chain<512>]}
  - {name: long, params: {n: 7 * 2^21}, variants: [chain<16>]}
  - {name: twice, params: {n: [2^20, 2^23, 2^26]}, variants: [twice]}
  - name: in_place
    params: {n: [2^19, 2^22, 2^26]}
    buffers: {out: {type: float, size: n, init: rand()}}
    variants: [add_to]
  - {name: blur, params: {n: [2^21, 2^25]}, variants: [blur]}
