# How fast is shared memory, and how do attempts to time it go wrong? Each claim is a common belief,
# stated as it is believed.

defaults:
  source: ../kernels/shared_memory.cu

experiments:
  - name: write_loop
    question: Is writing cached global memory as fast as writing shared memory?
    params:
      writes: [1, 10, 100, 1000]   # the time must grow with this, or the loop is gone
      threads: 4 * sm_count * 256
    smoke: {writes: [1, 20]}
    buffers:
      in: {type: int, size: threads * writes, init: floor(rand() * 1000)}
      out: {type: int, size: threads}
    launch: {threads: threads, block: 256}
    args: [in, out, writes, 0]
    variants:
      shared_constant: write_to_shared<kConstant>
      global_constant: write_to_global<kConstant>
      shared_computed:
        kernel: write_to_shared<kComputed>
        check: &computed
          out: {equals: "in[i] + writes - 1"}
      global_computed: {kernel: write_to_global<kComputed>, check: *computed}
      shared_loaded:
        kernel: write_to_shared<kLoaded>
        check: &loaded
          out: {equals: "in[(writes - 1) * threads + i] + writes - 1"}
      global_loaded: {kernel: write_to_global<kLoaded>, check: *loaded}
    check:
      out: {equals: 7}
    items: threads * writes
    claims:
      - says: Cached global memory is as fast as shared memory.
        variant: global_constant
        is: same
        where: writes >= 1000
      - says: Writing a value computed from the input is slow.
        variant: shared_loaded
        is: slower
        by: 2
        where: writes >= 1000
      - says: It is still slow when the input is loaded only once.
        variant: shared_computed
        is: slower
        by: 2
        where: writes >= 1000

  - name: dead_code
    question: What does a loop cost if it only writes shared memory?
    params:
      writes: [1000, 10_000]   # at least 32, so that every row of the tile is written
      threads: sm_count * 256
    smoke: {writes: 50}
    buffers:
      out: {type: int, size: threads, init: -1}
    launch: {threads: threads, block: 256}
    args: [out, writes]
    variants:
      empty: do_nothing
      dead: fill_shared<false>
      alive:
        kernel: fill_shared<true>
        check:   # the last k that went to row i % 32
          out: {equals: writes - 1 - (writes - 1 - i % 32) % 32}
      dead_in_ptx: {source: ../kernels/dead_code_ptx.cu, kernel: fill_shared_in_ptx}
    check: {out: skip}   # only `alive` has an output
    claims:
      - {says: The loop compiles to nothing., variant: dead, is: same}
      - {says: Reading one word back keeps the loop., variant: alive, is: slower, by: 2}
      - {says: ptxas alone does not remove it., variant: dead_in_ptx, is: slower, by: 2}

  - name: bank_conflicts
    question: What do bank conflicts cost, and is writing one address a conflict?
    params:
      writes: 1000
      threads: 8 * sm_count * 256
    smoke: {writes: 20, threads: 512}
    buffers:
      in: {type: int, size: threads / 32, init: floor(rand() * 1000)}
      out: {type: int, size: threads}
    launch: {threads: threads, block: 256}
    args: [in, out, writes]
    variants:
      stride_0: write_with_stride<0>
      stride_1: write_with_stride<1>
      stride_2: write_with_stride<2>
      stride_4: write_with_stride<4>
      stride_8: write_with_stride<8>
      stride_16: write_with_stride<16>
      stride_32: write_with_stride<32>
      stride_33: write_with_stride<33>
    baseline: stride_1
    check:
      out: {equals: "in[i / 32] + writes - 1"}
    items: threads * writes
    claims:
      - {says: A two-way conflict costs time., variant: stride_2, is: slower}
      - {says: A 32-way conflict costs at least 16 times., variant: stride_32, is: slower, by: 16}
      - {says: One word of padding removes the conflict., variant: stride_33, is: same}
      - {says: Threads that write one address are serialised., variant: stride_0, is: slower}

  - name: clock_vs_events
    question: Does clock64 inside a kernel see the time of its final global writes?
    params:
      steps: 100
      results: [16, 64]         # final writes by each thread
      threads: sm_count * 256   # one block on each SM, so that every warp's clock spans the kernel
    smoke: {steps: 10, results: 3}
    buffers:
      in: {type: int, size: threads, init: floor(rand() * 1000)}
      out: {type: int, size: threads * results, init: -1}
      cycles: {type: int, size: threads / 32}
    launch: {threads: threads, block: 256}
    args: [in, out, cycles, steps, results]
    variants:
      no_writes:
        kernel: count_then_write<kBeforeWrites>
        args: [in, out, cycles, steps, 0]
        check: {out: skip}
      stop_before_writes: count_then_write<kBeforeWrites>
      stop_after_writes: count_then_write<kAfterWrites>
      stop_after_fence: count_then_write<kAfterFence>
    check:
      out: {equals: "in[i % threads] + steps + i / threads"}
      cycles: skip   # a measurement, different in every run
    show: {cycles: max(cycles)}
    claims:   # a claim is about the measured time; what the inner clock saw is in `cycles`
      - says: The final writes take time, which the inner clock misses.
        variant: stop_before_writes
        is: slower

  - name: latency
    question: How long does one load take from shared memory, L1, L2 and DRAM?
    params:
      hops: 4001
      small: 64         # a list that stays in L1
      large: 2^19       # 4,096 links, each 512 bytes from the nearest other
      jump: 389 * 128   # an odd number of links, so that none is visited twice
    smoke: {hops: 101, large: 2^14}
    buffers:
      small_list: {type: int, size: small, init: (i + 9) % small}
      large_list: {type: int, size: large, init: (i + jump) % large}
      end: {type: int, size: 1}
      cycles: {type: int64, size: 1}
    launch: {grid: 1, block: 1}
    args: [small_list, end, cycles, hops]
    cache: warm
    variants:
      shared: {kernel: follow_in_shared, launch: {block: small}}
      l1: follow_through_l1
      l2: &past_l1
        kernel: follow_past_l1
        args: [large_list, end, cycles, hops]
        check:
          end: {equals: hops * jump % large}
      dram: {<<: *past_l1, cache: cold}
    check:
      end: {equals: hops * 9 % small}
      cycles: skip   # a measurement, different in every run
    show: {cycles_per_load: max(cycles) / hops}
    items: hops
    claims:
      - {says: Global memory cached in L1 is as fast as shared memory., variant: l1, is: same}
      - {says: Global memory cached in L2 is as fast as shared memory., variant: l2, is: same}
