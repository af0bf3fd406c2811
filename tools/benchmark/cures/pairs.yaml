# The question of each experiment is the end of the name of the what-if that stands for its fix.
defaults:
  source: pairs.cu
  buffers:
    x: {type: float, size: 2^25, init: rand()}
    y: {type: float, size: 2^24, init: 0}
  check: {y: skip}   # a fix may change the layout
  args: [x, y, n]
experiments:
  - name: swapped_axes
    question: coalesced
    params: {n: 4096}
    launch: {threads: [4096, 4096], block: [16, 16]}
    variants: {slow: swapped_axes<false>, fixed: swapped_axes<true>}
  - name: row_sums
    question: coalesced
    params: {n: 500}
    launch: {threads: 2^16, block: 256}
    variants: {slow: row_sums<false>, fixed: row_sums<true>}
  - name: chunk_for_each_thread
    question: coalesced
    params: {n: 16}
    launch: {threads: 2^20, block: 256}
    variants: {slow: chunk_for_each_thread<false>, fixed: chunk_for_each_thread<true>}
  - name: one_of_six_fields
    question: coalesced
    params: {n: 0}
    launch: {threads: 2^22, block: 256}
    variants: {slow: one_of_six_fields<false>, fixed: one_of_six_fields<true>}
  - name: strided_store
    question: coalesced
    params: {n: 4}
    launch: {threads: 2^22, block: 256}
    variants: {slow: strided_store<false>, fixed: strided_store<true>}
  - name: matrix_product
    question: all together
    params: {n: 512}
    launch: {threads: [512, 512], block: [16, 16]}
    variants: {slow: matrix_product<false>, fixed: matrix_product<true>}
  - name: hidden_three_fields
    question: coalesced
    params: {n: 0}
    launch: {threads: 2^23, block: 256}
    variants: {slow: hidden_three_fields<false>, fixed: hidden_three_fields<true>}
  - name: hidden_unaligned
    question: coalesced
    params: {n: 0}
    launch: {threads: 2^24, block: 256}
    variants: {slow: hidden_unaligned<false>, fixed: hidden_unaligned<true>}
  - name: hidden_stride
    question: coalesced
    params: {n: 1024}
    launch: {threads: 2^22, block: 256}
    variants: {slow: hidden_stride<false>, fixed: hidden_stride<true>}
  - name: column_of_a_tile
    question: no bank conflicts
    params: {n: 4096}
    launch: {grid: [128, 128], block: [32, 8]}
    variants: {slow: column_of_a_tile<false>, fixed: column_of_a_tile<true>}
  - name: table_for_each_thread
    question: no bank conflicts
    params: {n: 200}
    launch: {threads: 2^20, block: 256}
    variants: {slow: table_for_each_thread<false>, fixed: table_for_each_thread<true>}
  - name: product_with_a_transpose
    question: no bank conflicts
    params: {n: 1024}
    launch: {threads: [1024, 1024], block: [32, 32]}
    variants: {slow: product_with_a_transpose<false>, fixed: product_with_a_transpose<true>}
  - name: hidden_two_way_conflict
    question: no bank conflicts
    params: {n: 0}
    launch: {threads: 2^23, block: 256}
    variants: {slow: hidden_two_way_conflict<false>, fixed: hidden_two_way_conflict<true>}
  - name: hidden_conflict_once
    question: no bank conflicts
    params: {n: 2048}
    launch: {threads: 2^21, block: 256}
    variants: {slow: hidden_conflict_once<false>, fixed: hidden_conflict_once<true>}
  - name: needless_atomic
    question: plain store
    params: {n: 0}
    launch: {threads: 2^24, block: 256}
    variants: {slow: needless_atomic<false>, fixed: needless_atomic<true>}
  - name: needless_shared_atomic
    question: plain add
    params: {n: 50}
    launch: {threads: 2^20, block: 256}
    variants: {slow: needless_shared_atomic<false>, fixed: needless_shared_atomic<true>}
  - name: one_total
    question: one lane
    params: {n: 0}
    launch: {threads: 2^18, block: 256}
    variants: {slow: one_total<false>, fixed: one_total<true>}
  - name: total_of_each_row
    question: one lane
    params: {n: 1024}
    launch: {threads: 2^22, block: 256}
    variants: {slow: total_of_each_row<false>, fixed: total_of_each_row<true>}
  - name: shared_total
    question: one lane
    params: {n: 0}
    launch: {threads: 2^20, block: 256}
    variants: {slow: shared_total<false>, fixed: shared_total<true>}
  - name: hidden_write_back
    question: plain store
    params: {n: 128}
    launch: {threads: 2^18, block: 256}
    variants: {slow: hidden_write_back<false>, fixed: hidden_write_back<true>}
  - name: all_set_a_flag
    question: one thread
    params: {n: 0}
    launch: {threads: 2^23, block: 256}
    variants: {slow: all_set_a_flag<false>, fixed: all_set_a_flag<true>}
  - name: hidden_all_write
    question: one thread
    params: {n: 32}
    launch: {threads: 2^20, block: 256}
    variants: {slow: hidden_all_write<false>, fixed: hidden_all_write<true>}
  - name: barrier_in_a_loop
    question: no barrier
    params: {n: 256}
    launch: {threads: 2^16, block: 256}
    variants: {slow: barrier_in_a_loop<false>, fixed: barrier_in_a_loop<true>}
  - name: hidden_barrier
    question: no barrier
    params: {n: 512}
    launch: {threads: 2^22, block: 256}
    variants: {slow: hidden_barrier<false>, fixed: hidden_barrier<true>}
  - name: exact_division
    question: approximate
    params: {n: 64}
    launch: {threads: 2^21, block: 256}
    variants: {slow: exact_division<false>, fixed: exact_division<true>}
  - name: exact_sine
    question: approximate
    params: {n: 32}
    launch: {threads: 2^21, block: 256}
    variants: {slow: exact_sine<false>, fixed: exact_sine<true>}
  - name: hidden_exponential
    question: approximate
    params: {n: 0}
    launch: {threads: 2^23, block: 256}
    variants: {slow: hidden_exponential<false>, fixed: hidden_exponential<true>}
  - name: double_literals
    question: float
    params: {n: 128}
    launch: {threads: 2^21, block: 256}
    variants: {slow: double_literals<false>, fixed: double_literals<true>}
  - name: hidden_double
    question: float
    params: {n: 0}
    launch: {threads: 2^23, block: 256}
    variants: {slow: hidden_double<false>, fixed: hidden_double<true>}
  - name: divisor_in_an_argument
    question: constant divisor
    params: {n: 10}
    launch: {threads: 2^22, block: 256}
    variants: {slow: divisor_in_an_argument<false>, fixed: divisor_in_an_argument<true>}
  - name: constant_for_each_lane
    question: uniform reads
    params: {n: 32}
    launch: {threads: 2^19, block: 256}
    variants: {slow: constant_for_each_lane<false>, fixed: constant_for_each_lane<true>}
  - name: sum_in_memory
    question: --restrict
    params: {n: 1024}
    launch: {threads: 2^14, block: 256}
    variants: {slow: sum_in_memory<false>, fixed: sum_in_memory<true>}
