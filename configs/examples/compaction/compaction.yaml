question: Who should add to the counter in stream compaction?
source: compaction.cu
params: {n: 2^22, threshold: 49}
smoke: {n: 3000}
buffers:
  in: {type: int, size: n}
  out: {type: int, size: n, init: 0}  # only its front is written
  count: {type: int, size: 1, init: 0}
launch: {threads: n, block: 256}
setup:
  - {kernel: generate, args: [in, n, 1]}
args: [out, count, in, n, [{int: threshold}]]
reference: {cpu: compact_cpu}
check: {out: {as: sorted}}  # atomics give no fixed order
variants:
  thread: compact_atomic
  warp: compact_warp
  block: compact_block
  grid: {kernel: compact_grid, launch: {grid: 4 * sm_count, cooperative: true}}
  cub: {host: compact_cub}
show: {kept: max(count)}
items: n
