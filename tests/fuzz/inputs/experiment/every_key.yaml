#set n=16,8 * 2 + 1
defaults: &d
  source: k.cu
  launch: {block: block}
experiments:
  - name: all
    question: Why?
    params:
      n: 16
      T: [float, int]
      block: {from: 32, to: 64, times: 2}
      shape: [{rows: 2, cols: 1.5}, {rows: 4, cols: 0x10}]
      blocks: ceil(n / block)
    where: [rows < 4 || T == int]
    smoke: {block: 32}
    buffers:
      in: {type: T, size: n, init: floor(rand() * 9)}
      raw: {type: uint8, init: {file: a.bin}}
      out: {type: half, size: "min(n, 4)"}
    symbols: {w: i % 3}
    setup: [{kernel: fill, args: [in]}]
    launch: {grid: [blocks, 1], shared: n * sizeof(T), cooperative: yes}
    args: [in + 1, null, [out, {int: rows}], 0.5]
    variants:
      a: &a {kernel: "ns::k<T, block / 32>", check: skip}
      b: {<<: *a, params: {tile: {from: 0.1, to: 0.3, step: 0.1}}, where: tile > 0.1}
      c: {steps: [k, {host: h}], flags: [-DX=1, -I., -Xptxas -O1], defines: {Y: T}}
    baseline: a
    reference: {cpu: f}
    check:
      in: {equals: "i < 2 ? in[i] : -1", exact: true}
      out: {as: sum, rtol: 1e-3, nan: ok}
    show: {most: max(out) / n}
    bytes: 4 * n
    cache: warm
    margin: 2%
    repetitions: auto
    claims:
      - {says: B wins., variant: b, is: faster, than: c, by: 1.5, where: n > 1}
