# Atomics, shared memory, bank conflicts and wide loads, all in one problem. Each claim is a common
# belief, stated as it is believed.

experiments:
  - name: histogram
    question: What is the fastest way to count bytes into 256 bins, and does skew change it?
    source: ../kernels/histogram.cu
    params:
      n: [2^24, 2^30]
      skew: [0, 0.5, 0.9, 1]   # the share of bytes set to one value; the rest are uniform
    smoke: {n: 20_003, skew: [0, 0.9, 1]}
    buffers:
      common: {type: uint8, size: 1, init: floor(rand() * 256)}
      in: {type: uint8, size: n, init: "rand() < skew ? common[0] : floor(rand() * 256)"}
      bins: {type: uint32, size: 256}
    launch: {grid: 8 * sm_count, block: 256}
    args: [in, bins, n]
    variants:   # those with a `where` are too slow for 1 GiB
      global_atomics:
        where: n <= 2^24
        steps:   # CUB clears its bins on the clock, so the others do too
          - &clear {kernel: clear_bins, launch: {grid: 1, block: 256}, args: [bins]}
          - {kernel: count_in_global<EachLane>}
      global_aggregated:
        where: n <= 2^24
        steps: [*clear, {kernel: count_in_global<FirstOfPeers>}]
      private_bins:
        steps: [*clear, {kernel: count_in_shared<EachLane>}]
      private_aggregated:
        where: n <= 2^24
        steps: [*clear, {kernel: count_in_shared<FirstOfPeers>}]
      tuned:
        launch: {grid: 2 * sm_count, block: 1024}
        steps: [*clear, {kernel: count_tuned}]
      cub:
        source: ../kernels/histogram_cub.cu
        host: count_by_cub
    baseline: private_bins
    check: {bins: exact}
    bytes: n
    claims:
      - says: Global atomics are slower than bins private to the block.
        variant: global_atomics
        is: slower
        where: n <= 2^24
      - says: On skewed data, warp aggregation speeds up global atomics.
        variant: global_aggregated
        is: faster
        than: global_atomics
        where: n <= 2^24 && skew > 0
      - says: On skewed data, warp aggregation speeds up private bins.
        variant: private_aggregated
        is: faster
        where: n <= 2^24 && skew > 0
      - {says: CUB beats a histogram tuned by hand., variant: cub, is: faster, than: tuned}
      - says: On uniform bytes, a tuned histogram can be 1.2 times as fast as CUB.
        variant: tuned
        is: faster
        than: cub
        by: 1.2
        where: n >= 2^30 && skew == 0
