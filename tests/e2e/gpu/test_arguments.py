"""Clusters, tensor maps, textures and tables of pointers reach the kernel as they were written."""

import pytest
from conftest import devices

pytestmark = pytest.mark.gpu
hopper = pytest.mark.skipif("sm_90" not in devices(), reason="needs sm_90")


def statuses(rows):
    return {name: row["status"] for name, row in rows.items()}


@hopper
def test_clusters(project):
    source = """
    #include <cooperative_groups.h>
    __device__ int size() { return cooperative_groups::this_cluster().num_blocks(); }
    __global__ void __cluster_dims__(2) fixed(int* y) { y[blockIdx.x] = size(); }
    __global__ void chosen(int* y) { y[blockIdx.x] = size(); }
    """
    text = """
    source: k.cu
    params: {c: 2}
    buffers: {y: {type: int, size: 32}}
    launch: {grid: 32, block: 1}
    args: [y]
    check: {y: {equals: c}}
    variants:
      fixed: fixed
      chosen: {kernel: chosen, params: {c: [1, 2, 3, 16, 32]}, launch: {cluster: c}}
      odd: {kernel: fixed, launch: {grid: 3}}
      other: {kernel: fixed, launch: {cluster: 4}}
      single: {kernel: fixed, launch: {cluster: 1}}
    """
    rows = project.run(source, text)
    ran = [name for name, status in statuses(rows).items() if status == "ok"]
    assert ran == ["fixed", "chosen.c=1", "chosen.c=2", "chosen.c=16"]
    assert "3 blocks in x are no multiple of the cluster's 2" in rows["odd"]["note"]
    assert "__cluster_dims__ are 2x1x1" in rows["other"]["note"]
    assert "a cluster of 32" in rows["chosen.c=32"]["note"]


@hopper
def test_tensor_maps(project):
    source = """
    #include <cuda.h>
    #include <cuda/barrier>
    namespace bulk = cuda::device::experimental;
    using Barrier = cuda::barrier<cuda::thread_scope_block>;
    __device__ void load_tile(const CUtensorMap* map, float* y) {
      __shared__ alignas(1024) float tile[8 * 32];
      __shared__ Barrier arrived;
      init(&arrived, 1);
      bulk::fence_proxy_async_shared_cta();
      bulk::cp_async_bulk_tensor_2d_global_to_shared(tile, map, 64, 3, arrived);
      arrived.wait(cuda::device::barrier_arrive_tx(arrived, 1, sizeof tile));
      for (int i = 0; i < 8 * 32; ++i) y[i] = tile[i];
    }
    struct Both { int unused; CUtensorMap map; float* y; };
    __global__ void by_value(const __grid_constant__ CUtensorMap map, float* y) {
      load_tile(&map, y);
    }
    __global__ void by_pointer(const CUtensorMap* map, float* y) { load_tile(map, y); }
    __global__ void in_struct(const __grid_constant__ Both both) { load_tile(&both.map, both.y); }
    void launcher(const CUtensorMap* map, float* y) { by_pointer<<<1, 1>>>(map, y); }
    void encodes(float* a, float* y) {
      CUtensorMap map;
      const cuuint64_t shape[] = {128, 16}, strides[] = {512};
      const cuuint32_t box[] = {32, 8}, steps[] = {1, 1};
      cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, a, shape, strides, box,
                             steps, {}, {}, {}, {});
      by_value<<<1, 1>>>(map, y);
    }
    """
    text = """
    source: k.cu
    buffers: {a: {type: float, shape: [16, 128], init: i}, y: {type: float, shape: [8, 32]}}
    launch: {grid: 1, block: 1}
    args: [&map {tensor_map: a, box: [8, 32]}, y]
    check: {y: {equals: (3 + i / 32) * 128 + 64 + i % 32, exact: true}}
    variants:
      by_value: by_value
      by_pointer: by_pointer
      in_struct: {kernel: in_struct, args: [[{int: 0}, *map, y]]}
      launcher: {host: launcher}
      encodes: {host: encodes, args: [a, y]}
      swizzled:
        kernel: by_value
        args: [{tensor_map: a, box: [8, 32], swizzle: 128}, y]
        check: {y: {equals: (3 + i / 32) * 128 + 64 + i % 32, as: sorted}}
      strided:
        kernel: by_value
        args: [{tensor_map: a + 4, shape: [11, 96], strides: [160, 1], box: [8, 32]}, y]
        check: {y: {equals: 4 + (3 + i / 32) * 160 + 64 + i % 32, exact: true}}
    """
    assert set(statuses(project.run(source, text)).values()) == {"ok"}


def test_textures(project):
    source = """
    #define KERNEL(name) __global__ void name(cudaTextureObject_t t, float* y)
    #define I threadIdx.x
    KERNEL(flat) { y[I] = tex1Dfetch<float>(t, I); }
    KERNEL(rows) { y[I] = tex2D<float>(t, I % 32, I / 32); }
    KERNEL(fours) { const float4 v = tex1Dfetch<float4>(t, I / 4); y[I] = (&v.x)[I % 4]; }
    KERNEL(between) { y[I] = tex2D<float>(t, I % 32 + 1, I / 32 + 0.5f); }
    """
    text = """
    source: k.cu
    buffers: {x: {type: float, shape: [4, 32], init: i}, y: {type: float, size: 128}}
    launch: {grid: 1, block: 128}
    check: {y: {equals: i}}
    variants:
      flat: {kernel: flat, args: [{texture: x, shape: 128}, y]}
      rows: {kernel: rows, args: [{texture: x}, y]}
      fours: {kernel: fours, args: [{texture: x, shape: 128, channels: 4}, y]}
      between:
        kernel: between
        args: [{texture: x, filter: linear}, y]
        check: {y: {equals: "i % 32 == 31 ? i : i + 0.5"}}
    """
    assert set(statuses(project.run(source, text)).values()) == {"ok"}


def test_a_host_function_may_read_a_table_or_hand_it_on(project):
    source = """
    __global__ void by_table(float* const* rows, float* y) {
      y[threadIdx.x] = rows[0][threadIdx.x] - rows[1][threadIdx.x];
    }
    __global__ void plain(const float* a, const float* b, float* y) {
      y[threadIdx.x] = a[threadIdx.x] - b[threadIdx.x];
    }
    void hands_on(float** rows, float* y) { by_table<<<1, 32>>>(rows, y); }
    void swaps(float* rows[2], float* y) {
      float* first = rows[0];
      rows[0] = rows[1], rows[1] = first;
      plain<<<1, 32>>>(rows[1], rows[0], y);
    }
    """
    text = """
    source: k.cu
    buffers:
      a: {type: float, size: 32, init: rand()}
      b: {type: float, size: 32, init: rand()}
      y: {type: float, size: 32}
    launch: {grid: 1, block: 32}
    args: [{pointers: [a, b]}, y]
    check: {y: {equals: "a[i] - b[i]"}}
    variants: {named: by_table, hands_on: {host: hands_on}, swaps: {host: swaps}}
    """
    rows = project.run(source, text)
    assert set(statuses(rows).values()) == {"ok"}
    assert float(rows["hands_on"]["speedup"]) > 0.85  # its kernel does not read the host's memory
