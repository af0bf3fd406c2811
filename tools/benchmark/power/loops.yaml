question: Does a loop read what a plain loop of 5 s does, at the power limit and under it?
source: kernels.py
cache: loop
buffers:
  x: {type: bfloat16, shape: [8192, 8192], init: randn()}
check: {x: skip}   # the kernels compute different things, and only their times matter
variants:
  product_8192: {python: product_8192(x)}
  product_4096: {python: product_4096(x)}
  attention: {python: attention(x)}
  causal_attention: {python: causal_attention(x)}
  copy: {python: copy(x)}
  row_sums: {python: row_sums(x)}
  small_softmax: {python: small_softmax(x)}
  product_1024: {python: product_1024(x)}
