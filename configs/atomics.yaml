# What do atomics cost? Each claim is a common belief, stated as it is believed.
# Sums are of small whole numbers, which floats add exactly in any order, so checks are exact.

defaults:
  source: ../kernels/atomics.cu

experiments:
  - name: shared_vs_global
    question: Are atomics slower in shared memory than in global memory?
    params:
      T: [int, float]
      shape:
        - {blocks: 16, block: 16}
        - {blocks: 8 * sm_count, block: 256}   # fills the GPU
      adds: [1, 4, 16, 64, 1000, 1_000_000]
    where: adds <= 1000 || block == 16
    smoke: {adds: [1, 20]}
    buffers:
      slots: {type: T, size: blocks * block, init: floor(rand() * 100)}
    launch: {grid: blocks, block: block}
    args: [slots, 1, adds]
    variants:
      global: add_in_global<T>
      shared: add_in_shared<T>
    check:
      slots: {equals: "slots[i] + adds", rtol: 0, atol: 0}
    items: blocks * block * adds
    claims:
      - says: Shared atomics on integers are slower than global ones.
        variant: shared
        is: slower
        where: T == int && adds >= 1000
      - says: Shared atomics on floats are slower than global ones.
        variant: shared
        is: slower
        where: T == float && adds >= 1000
      - says: For a few additions, the copy in and out makes shared memory slower.
        variant: shared
        is: slower
        where: adds < 1000

  - name: uncontended
    question: What does atomicAdd cost when every address has one owner?
    params:
      n: [2^20, 2^26]
    smoke: {n: 1000}
    buffers:
      in: {type: float, size: n, init: 1 + floor(rand() * 100)}
      out: {type: float, size: n, init: 1 + floor(rand() * 100)}
    launch: {threads: n, block: 256}
    args: [in, out, n]
    variants:
      store:
        kernel: write_back<Store>
        check:
          out: {equals: "in[i]", rtol: 0, atol: 0}
      atomic: write_back<AtomicAdd>
      read_add_write: write_back<ReadAddWrite>
    check:
      out: {equals: "out[i] + in[i]", rtol: 0, atol: 0}
    items: n
    claims:
      - {says: An uncontended atomic is within 10% of a store., variant: atomic, is: same, by: 1.1}
      - says: An uncontended atomic is within 10% of reading, adding and writing.
        variant: atomic
        is: same
        than: read_add_write
        by: 1.1

  - name: two_writers
    question: When two blocks add to each address, does it matter whether they run together?
    params:
      n: 2^25
    smoke: {n: 1000}
    buffers:
      in: {type: float, size: 2 * n, init: 1 + floor(rand() * 100)}
      out: {type: float, size: 2 * n, init: 1 + floor(rand() * 100)}
    setup:   # both writers bring the same value, so that racing stores have one right answer
      - {kernel: repeat_start, args: [in, n, 2 * n]}
    launch: {grid: 2 * ceil(n / 256), block: 256}
    args: [in, out, n]
    variants:
      atomic_same_wave: same_wave<AtomicAdd>
      atomic_later_wave: later_wave<AtomicAdd>
      atomic_distinct:
        kernel: write_back<AtomicAdd>
        args: [in, out, 2 * n]
        check:
          out: {equals: "out[i] + in[i]", rtol: 0, atol: 0}
      read_add_write:   # two launches: within one, nothing orders the two blocks
        launch: {threads: n}
        steps:
          - {kernel: write_back<ReadAddWrite>}
          - {kernel: write_back<ReadAddWrite>, args: [in + n, out, n]}
      # Stores lose one of the two values. They are here as the lower bound.
      store_same_wave:
        kernel: same_wave<Store>
        check: &stored
          out: {equals: "i < n ? in[i] : out[i]", rtol: 0, atol: 0}
      store_later_wave: {kernel: later_wave<Store>, check: *stored}
      store_distinct:
        kernel: write_back<Store>
        args: [in, out, 2 * n]
        check:
          out: {equals: "in[i]", rtol: 0, atol: 0}
    check:
      out: {equals: "i < n ? out[i] + 2 * in[i] : out[i]", rtol: 0, atol: 0}
    items: 2 * n
    claims:
      - {says: The wave makes no difference., variant: atomic_later_wave, is: same}
      # The reasoning behind the next two: a colliding store can be dropped, and an atomic cannot.
      - says: Colliding stores are faster than stores to distinct addresses.
        variant: store_same_wave
        is: faster
        than: store_distinct
      - says: Colliding atomics cost as much as atomics to distinct addresses.
        variant: atomic_same_wave
        is: same
        than: atomic_distinct

  - name: lanes
    question: Does it matter how many atomics a warp issues at once, and where they land?
    params:
      n: 2^22         # a multiple of slots
      slots: 2^20     # a power of two
      apart: 40_503   # odd, so that scattered atomics still reach every slot equally often
    smoke: {n: 2^12, slots: 2^10}
    buffers:
      out: {type: float, size: slots, init: floor(rand() * 100)}
    launch: {grid: 8 * sm_count, block: 256}
    cache: warm
    variants:   # the last two arguments: lanes in each instruction, and the stride between them
      coalesced_32: {kernel: add_by_lanes, args: [out, slots, n, 32, 1]}
      coalesced_8: {kernel: add_by_lanes, args: [out, slots, n, 8, 1]}
      coalesced_1: {kernel: add_by_lanes, args: [out, slots, n, 1, 1]}
      scattered_32: {kernel: add_by_lanes, args: [out, slots, n, 32, apart]}
      scattered_8: {kernel: add_by_lanes, args: [out, slots, n, 8, apart]}
      scattered_1: {kernel: add_by_lanes, args: [out, slots, n, 1, apart]}
      one_address_32:
        kernel: add_by_lanes
        args: [out, slots, n, 32, 0]
        check: &all_in_first
          out: {equals: "i == 0 ? out[i] + n : out[i]", rtol: 0, atol: 0}
      one_address_8: {kernel: add_by_lanes, args: [out, slots, n, 8, 0], check: *all_in_first}
      one_address_1: {kernel: add_by_lanes, args: [out, slots, n, 1, 0], check: *all_in_first}
    check:
      out: {equals: "out[i] + n / slots", rtol: 0, atol: 0}
    items: n
    claims:
      - {says: Eight atomics per instruction are slower than 32., variant: coalesced_8, is: slower}
      - says: One atomic per instruction is slower than eight.
        variant: coalesced_1
        is: slower
        than: coalesced_8
      - {says: Scattered atomics are slower than coalesced ones., variant: scattered_32, is: slower}
      - says: One address is slower still.
        variant: one_address_32
        is: slower
        than: scattered_32

  - name: atomic_throughput
    question: Can atomics keep up with plain accesses, in L2 and in DRAM?
    params:
      n: 2^27                               # a power of two
      in_l2: 2^floor(log2(l2_bytes / 16))   # floats that fill at most a quarter of L2
      blocks: 8 * sm_count
    smoke: {n: 2^14, in_l2: 2^10}
    buffers:
      data: {type: float, size: n, init: 2 + floor(rand() * 100)}
      sums: {type: float, size: 256 * blocks, init: 0}
    setup:   # so that loads find the same values over either span
      - {kernel: repeat_start, launch: {threads: n, block: 256}, args: [data, in_l2, n]}
    launch: {grid: blocks, block: 256}
    variants:
      load_dram: {kernel: stream_loads, args: [data, sums, n, n]}
      load_l2: {kernel: stream_loads, args: [data, sums, in_l2, n]}
      store_dram:
        kernel: stream_writes<Store>
        args: [data, n, n]
        check: {sums: {equals: 0}, data: {equals: 1}}
      store_l2:
        kernel: stream_writes<Store>
        args: [data, in_l2, n]
        check: {sums: {equals: 0}, data: {equals: "i < in_l2 ? 1 : data[i]"}}
      atomic_dram:
        kernel: stream_writes<AtomicAdd>
        args: [data, n, n]
        check: {sums: {equals: 0}, data: {equals: "data[i] + 1"}}
      atomic_l2:
        kernel: stream_writes<AtomicAdd>
        args: [data, in_l2, n]
        check: {sums: {equals: 0}, data: {equals: "i < in_l2 ? data[i] + n / in_l2 : data[i]"}}
    check:
      sums: exact
      data: {rtol: 0, atol: 0}
    bytes: 4 * n   # what the threads ask for; an atomic in DRAM moves twice that
    claims:
      - {says: L2 gives at least twice DRAM's bandwidth., variant: load_l2, is: faster, by: 2}
      - {says: L2 gives at most four times DRAM's bandwidth., variant: load_l2, is: same, by: 4}
      - says: The adders in L2 cannot keep up with its loads.
        variant: atomic_l2
        is: slower
        than: load_l2
      - says: The adders in L2 cannot keep up with its stores.
        variant: atomic_l2
        is: slower
        than: store_l2

  # The other half of atomic_throughput. With 1,000 hops, a time in µs reads as ns per hop.
  - name: atomic_latency
    question: How much longer does a thread wait for an atomic than for a load?
    params:
      l2: [warm, cold]
      hops: 1000
      n: 2^17           # 1,024 links, each 512 bytes from the nearest other
      jump: 389 * 128   # an odd number of links, so that none is visited twice
    smoke: {hops: 100}
    buffers:
      next: {type: int, size: n, init: (i + jump) % n}
      end: {type: int, size: 1}
    launch: {grid: 1, block: 1}
    cache: l2
    variants:
      load: {kernel: chain_of_loads, args: [next, end, hops]}
      atomic: {kernel: chain_of_atomics, args: [next, end, hops, 0]}
    check:
      end: {equals: hops * jump % n}
    items: hops
    claims:
      - {says: An atomic's latency is within 25% of a load's., variant: atomic, is: same, by: 1.25}

  - name: write_back_share
    question: How much computation does it take to hide the atomic that follows it?
    params:
      n: 2^24
      multiply_adds: [0, 16, 64, 128, 256, 512, 1024, 4096]
    smoke: {n: 1000, multiply_adds: [0, 100]}
    buffers:
      in: {type: float, size: n, init: 1 + rand()}
      out: {type: float, size: n, init: 0}
    launch: {threads: n, block: 256}
    args: [in, out, n, multiply_adds]
    variants:
      store: compute_then_write<Store>
      atomic: compute_then_write<AtomicAdd>
    check: {out: exact}
    items: n
    claims:
      - says: With enough work before it, the atomic's cost disappears.
        variant: atomic
        is: same
        where: multiply_adds >= 1024
