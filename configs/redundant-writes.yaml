# Who should write a block's sum, and how should it be added up? Each claim is a common belief,
# stated as it is believed.
#
# The inputs are -3, -1, 1 and 3. Their sums stay far below 2^24, so floats add them exactly in any
# order, and one element dropped or counted twice changes the answer.

defaults:
  source: ../kernels/block_sum.cu

experiments:
  - name: redundant_writes
    question: Does it cost time when every thread zeroes and writes the block's sum?
    params:
      n: 2^24
      block: [32, 64, 128, 256, 512, 1024]   # small blocks are limited by how fast blocks start
      blocks: ceil(n / block)
    smoke: {n: 2500, block: [32, 256, 1024]}
    buffers:
      in: {type: float, size: n, init: 2 * floor(rand() * 4) - 3}
      sums: {type: float, size: blocks}
    launch: {grid: blocks, block: block}
    args: [in, sums, n]
    variants:
      thread_zero: sum_each_block<kThreadZero, kThreadZero>
      all_zero_it: sum_each_block<kEveryThread, kThreadZero>
      all_write_it: sum_each_block<kThreadZero, kEveryThread>
      every_thread: sum_each_block<kEveryThread, kEveryThread>
    reference:
      kernel: sum_each_serially
      launch: {threads: blocks, block: 32}
      args: [in, sums, n, block]
    check: {sums: exact}
    bytes: 4 * n
    claims:
      - says: Within one warp, redundant writes make no difference.
        variant: every_thread
        is: same
        where: block == 32
      - says: With many warps, zeroing the shared sum in every thread costs time.
        variant: all_zero_it
        is: slower
        where: block >= 256
      - says: With many warps, writing the sum out in every thread costs time.
        variant: all_write_it
        is: slower
        where: block >= 256
      - says: With many warps, the two together cost measurable time.
        variant: every_thread
        is: slower
        where: block >= 256

  - name: block_sum
    question: What is the fastest way to add an array up to one total?
    params:
      T: [float, int]
      n: [2^24, 2^28]
    where: T == float || n <= 2^24
    smoke: {n: 9003}
    buffers:
      in: {type: T, size: n, init: 2 * floor(rand() * 4) - 3}
      total: {type: T, size: 1}
    # Large blocks, so that their atomics on the one total are too few to matter.
    launch: {threads: n, block: 1024}
    args: [in, total, n]
    variants:
      shared_atomics:
        steps:   # CUB needs no cleared total, so the others clear theirs on the clock
          - &clear {kernel: clear_total<T>, launch: {grid: 1, block: 1}, args: [total]}
          - {kernel: sum_by_shared_atomics<T>}
      tree:
        steps: [*clear, {kernel: sum_by_tree<T>}]
      shuffles:
        steps: [*clear, {kernel: sum_by_shuffles<T>}]
      tuned:
        where: T == float
        launch: {threads: ceil(n / 16), block: 512}
        steps: [*clear, {kernel: sum_tuned<4>}]
      cub:
        where: T == float
        source: ../kernels/block_sum_cub.cu
        host: sum_by_cub
    check: {total: exact}
    bytes: sizeof(T) * n
    claims:
      - {says: A tree beats shared atomics., variant: tree, is: faster}
      - {says: Warp shuffles beat shared atomics., variant: shuffles, is: faster}
      - {says: Warp shuffles beat a tree., variant: shuffles, is: faster, than: tree}
      - says: CUB beats a sum tuned by hand.
        variant: cub
        is: faster
        than: tuned
        where: T == float
