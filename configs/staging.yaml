# When does it pay to copy data into shared memory first? Each claim is a common belief, stated as
# it is believed.

defaults:
  source: ../kernels/staging.cu

experiments:
  - name: staging
    question: Does shared memory speed up lhs[i] *= alpha * rhs[i]?
    params:
      n: [2^20, 2^27]   # at 2^27, the two inputs come to 1 GiB
      alpha: 1.5
    smoke: {n: 2503}
    buffers:
      lhs: {type: float, size: n, init: 1 + rand()}
      rhs: {type: float, size: n, init: 1 + rand()}
    launch: {threads: n, block: 256}
    args: [lhs, rhs, alpha, n]
    variants:
      direct: multiply_direct
      staged: multiply_staged<false>
      stored_back: multiply_staged<true>
      tuned:
        kernel: multiply_tuned
        launch: {threads: ceil(n / 4), block: 512}
      copy:
        kernel: copy_by_float4
        launch: {threads: ceil(n / 4), block: 512}
        args: [rhs, lhs, n]
        bytes: 8 * n
        check: skip   # a ceiling for bytes per second: it does not compute the product
    check:
      lhs: {equals: "lhs[i] * alpha * rhs[i]", rtol: 1e-6, atol: 0}
    bytes: 12 * n
    claims:
      - {says: Shared memory speeds up everything., variant: staged, is: faster}
      - says: Storing the result back in shared memory costs extra.
        variant: stored_back
        is: slower
        than: staged
      - says: Without shared memory, one pass can reach 98% of a copy's bytes per second.
        variant: tuned
        is: same
        than: copy
        by: 1.53   # it moves 1.5 times the bytes, and 1.5 / 0.98 = 1.53
        where: n >= 2^27

  - name: scalar
    question: Where should a value that every thread uses be kept?
    params:
      n: [2^20, 2^26]
      alpha: 1.5
    smoke: {n: 1000}
    buffers:
      in: {type: float, size: n, init: 1 + rand()}
      out: {type: float, size: n}
      global_alpha: {type: float, size: 1, init: alpha}
    symbols: {constant_alpha: alpha}
    launch: {threads: n, block: 256}
    variants:
      global: {kernel: scale_by_global, args: [in, out, n, global_alpha]}
      shared: {kernel: scale_by_shared, args: [in, out, n, global_alpha]}
      constant: {kernel: scale_by_constant, args: [in, out, n]}
      argument: {kernel: scale_by_argument, args: [in, out, n, alpha]}
    check:
      out: {equals: "alpha * in[i]", rtol: 1e-6, atol: 0}
    bytes: 8 * n
    claims:
      - {says: Staging the value in shared memory pays., variant: shared, is: faster}
      - {says: Constant memory beats an argument., variant: constant, is: faster, than: argument}

  - name: transpose
    question: Does shared memory speed up a transpose?
    source: ../kernels/transpose.cu
    params:
      n: [2^24, 2^28]   # elements, rounded up to whole rows and columns
      rows: floor(sqrt(n))
      cols: ceil(n / rows)
    smoke: {n: 5000}
    buffers:
      in: {type: float, size: rows * cols, init: rand()}
      out: {type: float, size: rows * cols}
    launch: {grid: [ceil(cols / 32), ceil(rows / 32)], block: [32, 8]}
    args: [in, out, rows, cols]
    variants:
      naive:
        kernel: transpose_naive
        launch: {threads: [cols, rows]}
      tiled: transpose_tiled<0>
      padded: transpose_tiled<1>
      tuned:
        kernel: transpose_tuned
        launch: {grid: [ceil(rows / 64), ceil(cols / 64)], block: [32, 16]}
      cublas:
        source: ../kernels/transpose_cublas.cu
        host: transpose_by_cublas
      copy:
        kernel: copy_by_float4
        launch: {threads: ceil(rows * cols / 4), block: 512}
        args: [in, out, rows * cols]
        check: skip   # a ceiling: it moves the same bytes, but does not transpose them
    check:
      out: {equals: "in[i % rows * cols + i / rows]", rtol: 0, atol: 0}
    bytes: 8 * rows * cols
    claims:
      - {says: Here shared memory does pay., variant: tiled, is: faster}
      - {says: Padding the tile pays again., variant: padded, is: faster, than: tiled}
      - {says: cuBLAS beats a transpose tuned by hand., variant: cublas, is: faster, than: tuned}

  - name: reuse
    question: How often must each element be read before staging it pays?
    params:
      n: 2^24
      radius: [0, 1, 2, 4, 8, 16, 32, 64]   # each element is read 2 * radius + 1 times
    smoke: {n: 1000, radius: [0, 2, 64]}
    buffers:
      in: {type: float, size: n + 2 * radius, init: 1 + floor(rand() * 100)}
      out: {type: float, size: n}
    launch: {threads: n, block: 256}
    args: [in, out, n]
    variants:
      direct: stencil_direct<radius>
      staged: stencil_staged<radius>
    check: {out: exact}
    bytes: 8 * n
    claims:
      - says: With one read of each element, staging gains nothing and only adds work.
        variant: staged
        is: slower
        where: radius == 0
      - {says: "With reuse, staging pays.", variant: staged, is: faster, where: radius > 0}
