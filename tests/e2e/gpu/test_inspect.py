"""`run --inspect` names the line, forces the race, and says what it could not see."""

import re

import pytest

pytestmark = pytest.mark.gpu

TRANSPOSE = """
    __global__ void plain(const float* x, float* y, int n) {
      const int row = blockIdx.y * 32 + threadIdx.y, column = blockIdx.x * 32 + threadIdx.x;
      y[column * n + row] = x[row * n + column];
    }
    template <int Pad>
    __global__ void tiled(const float* x, float* y, int n) {
      __shared__ float tile[32][32 + Pad];
      const int left = blockIdx.x * 32, top = blockIdx.y * 32;
      tile[threadIdx.y][threadIdx.x] = x[(top + threadIdx.y) * n + left + threadIdx.x];
      __syncthreads();
      y[(left + threadIdx.y) * n + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y];  // <b>
    }
"""
EXPERIMENT = """
    source: k.cu
    params: {n: 256}
    buffers: {x: {type: float, size: n * n, init: rand()}, y: {type: float, size: n * n}}
    launch: {threads: [n, n], block: [32, 32]}
    args: [x, y, n]
    variants: {plain: plain, tiled: tiled<0>, padded: tiled<1>}
"""


def test_costs_are_counted_by_line_and_only_waste_is_named(project):
    rows = project.run(TRANSPOSE, EXPERIMENT, "--inspect", "--out=r.jsonl", "--html=p.html")
    assert "k.cu:3: stores touch 32 sectors a warp, where 4 would do" in rows["plain"]["note"]
    assert "k.cu:11: bank conflicts: shared loads take 32 wavefronts" in rows["tiled"]["note"]
    assert "k.cu:" not in rows["padded"]["note"] and "no wasteful line" in rows["padded"]["note"]
    plain = project.results("r.jsonl")[1]["variants"][0]
    costs = {line["line"]: line.get("costs") for line in plain["inspection"]["lines"]}[3]
    assert costs["global stores"] == {"requests": 2048, "used": 65536, "needed": 8192}
    assert plain["bytes"] == 8 * 256 * 256 and float(rows["plain"]["gb_per_s"]) > 0
    page = (project.folder / "p.html").read_text()
    assert "// &#60;b&#62;</code>" in page and "32 / 4" in page


def test_idle_lanes_are_charged_to_the_branch_and_not_to_where_it_joins(project):
    source = """
    __global__ void k(const float* x, float* y) {
      float value = x[threadIdx.x];
      if (threadIdx.x % 4 == 0)
        for (int i = 0; i < 32; ++i) value = sqrtf(value + 1);
      y[threadIdx.x] = value;
    }
    """
    text = """
    source: k.cu
    buffers: {x: {type: float, size: 256, init: rand()}, y: {type: float, size: 256}}
    variants: {k: {kernel: k, launch: {grid: 1, block: 256}, args: [x, y]}}
    """
    note = project.run(source, text, "--inspect")["k"]["note"]
    assert re.findall(r"k.cu:\d: [^;|]*[^;| ]", note) == ["k.cu:4: only 8 of 32 lanes are active"]


RACES = """
    template <bool Waits>
    __global__ void sum(const int* x, int* y) {
      __shared__ volatile int s[32];
      s[threadIdx.x] = x[blockIdx.x * 32 + threadIdx.x];
      if (Waits) __syncwarp();
      y[blockIdx.x * 32 + threadIdx.x] = s[threadIdx.x] + s[31 - threadIdx.x];
    }
"""
TWINS = """
    source: k.cu
    buffers: {x: {type: int, size: 512, init: floor(rand() * 1000)}, y: {type: int, size: 512}}
    launch: {grid: 16, block: 32}
    args: [x, y]
    variants: {right: sum<true>, racy: sum<false>}
"""


def test_a_race_within_a_warp_is_wrong_and_its_seed_repeats_it(project):
    rows = project.run(RACES, TWINS, "--inspect", exit_code=1)
    assert "no race" in rows["right"]["note"] and rows["racy"]["status"] == "wrong"
    seed = re.search(r"a race: .*`--delays (\d+)`", rows["racy"]["note"])[1]
    again = project.run(RACES, TWINS, "--delays", seed, exit_code=1)
    assert f"delays of seed {seed}," in again["racy"]["note"]


def test_right_loops_survive_the_parting_of_their_lanes(project):
    """The grid is large enough that the delays end while lanes are still apart."""
    source = """
    #include <cooperative_groups.h>
    #define SUM(name, step)                                         \\
      __global__ void name(const int* x, int* y) {                  \\
        __shared__ int s[256];                                      \\
        const auto block = cooperative_groups::this_thread_block(); \\
        const unsigned t = threadIdx.x;                             \\
        int v = s[t] = x[blockIdx.x * 256 + t];                     \\
        block.sync();                                               \\
        _Pragma("unroll 1")                                         \\
        for (unsigned k = blockDim.x / 16; k > 0; k /= 2) { step; } \\
        if (t % 32 == 0) y[blockIdx.x * 8 + t / 32] = s[t];         \\
      }
    #define OWN ((volatile int*)s)[t]
    #define OTHER(value) __shfl_xor_sync(~0U, value, k)
    #define ADD if (t % 32 < k) s[t] += s[t + k]
    SUM(aligned, ADD; __syncthreads())
    SUM(by_group, ADD; block.sync())
    SUM(twice, v += s[t ^ k]; block.sync(); s[t] = v; block.sync())
    SUM(counted, ADD; __barrier_sync_count(1, 256))
    SUM(by_warp, ADD; __syncwarp())
    SUM(twice_by_warp, v += s[t ^ k]; __syncwarp(); s[t] = v; __syncwarp())
    SUM(twice_shuffled, OWN = OTHER(v); v += OTHER(OTHER(OWN)); OWN = v)
    SUM(shuffled, s[t] += OTHER(s[t]))
    #if __CUDA_ARCH__ >= 900
    SUM(by_cluster, ADD; cooperative_groups::this_cluster().sync())
    #else
    SUM(by_cluster, ADD; block.sync())
    #endif
    """
    text = """
    source: k.cu
    buffers: {x: {type: int, size: 2^24, init: floor(rand() * 1000)}, y: {type: int, size: 2^19}}
    launch: {threads: 2^24, block: 256}
    args: [x, y]
    variants: [aligned, by_group, twice, counted, by_warp, twice_by_warp, twice_shuffled, shuffled,
               by_cluster]
    """
    rows = project.run(source, text, "--delays", 3)
    assert len(rows) == 9
    for name, row in rows.items():
        assert "no race" in row["note"], name


def test_a_race_between_warps_is_wrong(project):
    source = RACES.replace("32", "64").replace("31", "63").replace("__syncwarp", "__syncthreads")
    text = TWINS.replace("grid: 16, block: 32", "grid: 8, block: 64")
    rows = project.run(source, text, "--inspect", exit_code=1)
    assert (rows["right"]["status"], rows["racy"]["status"]) == ("ok", "wrong")


def test_the_order_of_atomics_is_no_race(project):
    source = "__global__ void k(const float* x, float* y) { atomicAdd(y, x[blockIdx.x]); }"
    text = """
    source: k.cu
    buffers: {x: {type: float, size: 4096, init: rand()}, y: {type: float, size: 1, init: 0}}
    launch: {grid: 4096, block: 1}
    args: [x, y]
    variants: {a: k, b: k}
    """
    assert "no race" in project.run(source, text, "--inspect")["b"]["note"]


def test_strays_are_named_by_line_whether_or_not_the_plain_check_saw_them(project):
    source = """
    #define KERNEL(name) __global__ void name(const float* x, float* y, int n)
    #define I int(blockIdx.x * blockDim.x + threadIdx.x)
    KERNEL(right) { if (I < n) y[I] = x[I]; }
    KERNEL(reads) { const float v = ((const volatile float*)x)[I]; if (I < n) y[I] = v; }
    KERNEL(writes) { y[I] = I < n ? x[I] : 1; }
    KERNEL(before) { if (I < n) y[I] = x[I]; if (I == 0) y[-2] = 1; }
    KERNEL(far) { if (I < n) y[I] = x[I + (I == 5 ? 1LL << 36 : 0)]; }
    """
    text = """
    source: k.cu
    params: {n: 1024}
    check_at: [{n: 1000}]
    buffers: {x: {type: float, size: n, init: rand()}, y: {type: float, size: n}}
    launch: {threads: n, block: 256}
    args: [x, y, n]
    variants: [right, reads, writes, before, far]
    """
    rows = project.run(source, text, "--inspect", exit_code=1)
    assert [name for name, row in rows.items() if row["status"] == "ok"] == ["right"]
    assert "k.cu:4 reads x[1000], outside its 1000 elements" in rows["reads"]["note"]
    assert "k.cu:5 writes y[1000]" in rows["writes"]["note"]
    assert "k.cu:6 writes y[-2]" in rows["before"]["note"]
    assert "k.cu:7 reads far outside every buffer" in rows["far"]["note"]


@pytest.mark.parametrize(
    "body",
    [
        'y[i] = "a string"[x[i] % 8];',
        "y[i] = halves[x[i] % 2][i];",
        "y[i] = cuda::atomic_ref<short>(x[i]).fetch_add(0);",
        'int v, w; asm("ld.v2.u32 {%0, %1}, [%2];" : "=r"(v), "=r"(w) : "l"(x + 4)); y[i] = v;',
    ],
)
def test_a_right_read_that_is_not_wholly_in_a_buffer_is_no_stray(project, body):
    source = f"""
    #include <cuda/atomic>
    __device__ int low[8] = {{1}}, high[8] = {{2}};
    __constant__ int* halves[2] = {{low, high}};
    __global__ void k(short* x, int* y) {{ const int i = threadIdx.x; {body} }}
    """
    text = """
    source: k.cu
    buffers: {x: {type: int16, size: 7, init: i}, y: {type: int, size: 7}}
    launch: {grid: 1, block: 7}
    args: [x, y]
    variants: {a: k, b: k}
    """
    assert "no stray access" in project.run(source, text, "--inspect")["b"]["note"]


@pytest.mark.parametrize("flags", ["[]", "[-rdc=true]", "[-G]"])
def test_a_launcher_s_kernels_in_any_source_and_memory_of_their_own(project, flags):
    project.write(
        "other.cu",
        """
        __device__ float table[32] = {1};
        __global__ void spread(const float* x, float* y) {
          y[threadIdx.x] = x[8 * threadIdx.x] + table[threadIdx.x] + sinf(1e9f * x[0]);
        }
        void inner(const float* x, float* y) { spread<<<1, 32>>>(x, y); }
        """,
    )
    source = """
    void inner(const float* x, float* y);
    __global__ void copy(const float* x, float* y) { y[threadIdx.x] = x[threadIdx.x]; }
    void outer(const float* x, float* y) {
      float* scratch;
      cudaMalloc(&scratch, 128);
      inner(x, scratch);
      copy<<<1, 32>>>(scratch, y);
      cudaFree(scratch);
    }
    """
    text = f"""
    source: [k.cu, other.cu]
    flags: {flags}
    buffers: {{x: {{type: float, size: 256, init: rand()}}, y: {{type: float, size: 32}}}}
    variants: {{outer: {{host: outer, args: [x, y]}}}}
    """
    note = project.run(source, text, "--inspect")["outer"]["note"]
    assert "other.cu:3: loads touch" in note and "no stray access, and no race" in note


def test_code_that_ptxas_cannot_optimise_around_the_probes_is_still_inspected(project):
    source = """
    #include <cub/device/device_radix_sort.cuh>
    void sort(const unsigned* x, unsigned* y) {
      size_t bytes = 1 << 22;
      void* scratch;
      cudaMalloc(&scratch, bytes);
      cub::DeviceRadixSort::SortKeys(scratch, bytes, x, y, 1 << 16);
      cudaFree(scratch);
    }
    """
    text = """
    source: k.cu
    buffers: {x: {type: uint32, size: 2^16, init: 2^16 - 1 - i}, y: {type: uint32, size: 2^16}}
    check: {y: {equals: i}}
    variants: {sort: {host: sort, args: [x, y]}}
    """
    assert "no stray access, and no race" in project.run(source, text, "--inspect")["sort"]["note"]


def test_what_cannot_be_instrumented_is_named_and_never_called_clean(project):
    source = """
    #include <cublas_v2.h>
    __global__ void fetched(cudaTextureObject_t x, float* y) {
      y[threadIdx.x] = tex1Dfetch<float>(x, threadIdx.x);
    }
    void library(cublasHandle_t handle, const float* x, float* y) {
      cublasScopy(handle, 64, x, 1, y, 1);
    }
    """
    text = """
    source: k.cu
    buffers: {x: {type: float, size: 64, init: rand()}, y: {type: float, size: 64}}
    launch: {grid: 1, block: 64}
    variants:
      fetched: {kernel: fetched, args: [{texture: x}, y]}
      library: {host: library, args: [x, y]}
    """
    rows = project.run(source, text, "--inspect")
    assert "not inspected: the memory that `tex` uses, as at k.cu:3" in rows["fetched"]["note"]
    assert "not inspected: the kernels of any library" in rows["library"]["note"]
    assert all("no race" not in row["note"] and not row["gb_per_s"] for row in rows.values())


def test_a_missing_wait_for_an_asynchronous_copy_is_a_race_however_long_the_kernel_works(project):
    source = """
    #include <cuda_pipeline.h>
    // The second of two groups copies 8 of its 16 bytes, and fills the rest with zeros.
    template <int Pending> __global__ void k(const float* w, float* y) {
      __shared__ __align__(16) float first[256], second[256][4];
      const int t = threadIdx.x;
      __pipeline_memcpy_async(&first[t], &w[t], 4);
      __pipeline_commit();
      __pipeline_memcpy_async(second[t], &w[4 * t], 16, 8);
      __pipeline_commit();
      float value = t;
      for (int step = 0; step < 400; ++step) value = 0.999f * value + 0.001f * __sinf(value);
      y[blockIdx.x * 256 + t] = value;
      if (Pending < 2) __pipeline_wait_prior(Pending);
      __syncthreads();
      y[blockIdx.x * 256 + t] = value * first[255 - t] + second[t][1] + second[t][3];
    }
    """
    experiment = """
    source: k.cu
    buffers: {w: {type: float, size: 1024, init: randn()}, y: {type: float, size: 2^14}}
    launch: {threads: 2^14, block: 256}
    args: [w, y]
    variants: {right: k<0>, one_short: k<1>, no_wait: k<2>}
    """
    rows = project.run(source, experiment, "--inspect", exit_code=1)
    assert [row["status"] for row in rows.values()] == ["ok", "wrong", "wrong"]
    assert "no race" in rows["right"]["note"]


def test_a_read_before_the_wait_for_an_earlier_kernel_is_a_race(project):
    source = """
    __global__ void offsets(const int* x, int* offset) {
      cudaTriggerProgrammaticLaunchCompletion();
      offset[threadIdx.x] = 3 * x[threadIdx.x];
    }
    __global__ void apply(const int* x, const volatile int* offset, int* y, bool early) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x, too_early = offset[blockIdx.x];
      cudaGridDependencySynchronize();
      y[i] = x[i] + (early ? too_early : offset[blockIdx.x]);
    }
    void both(const int* x, int* offset, int* y, bool early, cudaStream_t stream) {
      offsets<<<1, 256, 0, stream>>>(x, offset);
      cudaLaunchAttribute dependent{cudaLaunchAttributeProgrammaticStreamSerialization};
      dependent.val.programmaticStreamSerializationAllowed = 1;
      const cudaLaunchConfig_t launch{256, 256, 0, stream, &dependent, 1};
      cudaLaunchKernelEx(&launch, apply, x, offset, y, early);
    }
    """
    experiment = """
    source: k.cu
    buffers:
      x: {type: int, size: 2^16, init: floor(1000 * rand())}
      offset: {type: int, size: 256}
      y: {type: int, size: 2^16}
    variants:
      right: {host: both, args: [x, offset, y, 0]}
      racy: {host: both, args: [x, offset, y, 1]}
    """
    rows = project.run(source, experiment, "--inspect", exit_code=1)
    assert (rows["right"]["status"], rows["racy"]["status"]) == ("ok", "wrong")
    assert "no race" in rows["right"]["note"]


def test_waste_is_put_down_to_its_true_cause(project):
    source = """
    __global__ void bins(const unsigned* x, unsigned* y) {
      __shared__ unsigned counts[256];
      counts[threadIdx.x] = 0, __syncthreads();
      atomicAdd(&counts[x[threadIdx.x] % 256], 1);
      __syncthreads(), y[threadIdx.x] = counts[threadIdx.x];
    }
    __global__ void ranks(const unsigned* x, unsigned* y) {
      __shared__ unsigned count;
      count = 0, __syncthreads();
      y[threadIdx.x] = atomicAdd(&count + x[threadIdx.x] / 4096, 1) / 4096;
    }
    __global__ void branch(const unsigned* x, unsigned* y) {
      if (threadIdx.x % 2) y[threadIdx.x] = x[threadIdx.x];
    }
    """
    text = """
    source: k.cu
    buffers:
      x: {type: uint32, size: 256, init: floor(4096 * rand())}
      y: {type: uint32, size: 256, init: 0}
    check: {y: skip}
    launch: {grid: 1, block: 256}
    args: [x, y]
    variants: [bins, ranks, branch]
    """
    notes = {name: row["note"] for name, row in project.run(source, text, "--inspect").items()}
    assert re.search(r"k.cu:4: bank conflicts: shared atomics .* follow no stride", notes["bins"])
    assert "collide" not in notes["bins"] and "k.cu:10: atomics collide: 32 lanes" in notes["ranks"]
    assert "k.cu:13: a divergent branch leaves gaps" in notes["branch"]
    assert "loads touch" not in notes["branch"] and "--what-if" in notes["branch"]
