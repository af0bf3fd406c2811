# What `gpuexp devices --test` runs. Every claim should be confirmed on any GPU.
defaults:
  source: self-test.cu
  launch: {grid: 1, block: 1}
experiments:
  - name: timer
    question: Does the timer read known times?
    buffers: {rate: {type: float, size: 1}}
    check: {rate: skip}   # a spin has no output
    setup: [{kernel: calibrate, args: [rate]}]
    variants:
      4_us: {kernel: spin, args: [rate, 4000]}
      4.4_us: {kernel: spin, args: [rate, 4400]}
      100_us: {kernel: spin, args: [rate, 100000]}
      200_us: {kernel: spin, args: [rate, 200000]}
    claims:
      - {says: It tells 0.4 µs apart., variant: 4.4_us, is: slower}
      - {says: Twice the time reads at least 1.9 times as long., variant: 200_us, is: slower, than: 100_us, by: 1.9}
      - {says: And at most 2.1 times., variant: 200_us, is: same, than: 100_us, by: 2.1}
  - name: cold_cache
    question: Is the cache cold, whatever ran before?
    params: {n: l2_bytes / 32, jump: floor(n / 32 / 257) * 32}
    buffers:
      next: {type: int, size: n, init: (i + jump) % n}
      end: {type: int, size: 1}
    args: [next, end, 256]
    variants:
      warm: {kernel: chase<false>, cache: warm}
      cold: chase<false>
      writer: chase<true>
    claims:
      - {says: A cold run finds nothing in L2., variant: cold, is: slower, by: 1.3}
  - name: twins
    question: Does a kernel differ from itself?
    params: {n: [2^16, 2^20, 2^23]}
    buffers:
      in: {type: float, size: n + 1, init: randn()}
      out: {type: float, size: n}
    launch: {threads: n, block: 256}
    # An argument that changes nothing keeps them from being `same` without a test.
    variants:
      one: {kernel: twice, args: [in, out, n]}
      other: {kernel: twice, args: [in, out, n + 1]}
    claims:
      - {says: Twins are within 5% of each other., variant: other, is: same, by: 1.05}
