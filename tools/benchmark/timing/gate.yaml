question: Does the gate pass what is as fast, and fail what is slower?
source: gate.cu
params: {rows: 16384, more: 1024, cols: 768}
buffers:
  in: {type: float, size: (rows + more) * cols, init: randn()}
  out: {type: float, size: rows * cols}
  spare: {type: float, size: more * cols}
check: {spare: skip}
launch: {threads: 32 * (rows + more), block: 256}
args: [in, out, spare, rows, cols]
variants: [centre]
