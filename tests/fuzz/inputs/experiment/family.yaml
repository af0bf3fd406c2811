#only e
#set t=1,2
source: k.cu
launch: {threads: 1e3, block: [32, 8]}
variants:
  a: k
  b: {kernel: k<t>, params: {t: [4, 8]}}
