buffers: {a: {size: min(n, 64)}}
where: !x
q: "open
