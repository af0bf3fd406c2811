"""CUDA's behaviour as the CPU device gives it. Tests that do not name the CPU also run on a GPU."""

import json
import os

import pytest

CPU = ("--device", "cpu")

# name: (the body of a kernel, the value that it returns in thread i). Two blocks of 64 threads run
# it, with `t` as threadIdx.x, `lane` as t % 32, and `full` as the mask of all lanes.
BEHAVIOURS = {
    "static_shared": (
        "__shared__ int s[64]; s[t] = i; __syncthreads(); return s[63 - t];",
        "i / 64 * 64 + 63 - i % 64",
    ),
    "static_shared_declarators": (
        """constexpr int sizes[]{64}; static __shared__ __align__(16) volatile int a[64], b[1][64];
        __shared__ int* pointers[2]; __shared__ Box<sizes[0], int> boxes[2], box;
        const auto put = [=] { a[t] = 1; b[0][t] = i; boxes[1].items[t] = box.items[t] = 2; };
        put(); pointers[0] = box.items; __syncthreads();
        return a[t] + b[0][t] + boxes[1].items[t] + pointers[0][t] - sizeof b / 256 - 4;""",
        "i",
    ),
    "dynamic_shared_arrays_alias": (
        """extern __shared__ __align__(16) int a[]; extern __shared__ unsigned b[][8];
           extern __shared__ Box<1, Box<1, int>> c[]; c[t].items[0].items[0] = 0;
           a[t] = t; __syncthreads(); return b[7 - t / 8][0];""",
        "56 - i % 64 / 8 * 8",
    ),
    "barrier_votes": (
        """return __syncthreads_count(t < 10) * 100 + __syncthreads_and(t < 63) * 10
                  + __syncthreads_or(t == 63);""",
        "1001",
    ),
    "exited_threads_have_arrived": (
        """__shared__ int s; if (t >= 40) return -1;
           if (t == 39) s = 7; __syncthreads(); return s;""",
        "i % 64 >= 40 ? -1 : 7",
    ),
    "shuffle_wraps_in_its_width": ("return __shfl_sync(full, i, 11, 8);", "i / 8 * 8 + 3"),
    "shuffle_up_keeps_the_first": (
        "return __shfl_up_sync(full, i, 3, 16);",
        "i % 16 < 3 ? i : i - 3",
    ),
    "shuffle_down_keeps_the_last": (
        "return __shfl_down_sync(full, i * 0.5, 5) * 2;",
        "i % 32 > 26 ? i : i + 5",
    ),
    "shuffle_xor_reads_earlier_groups_only": (
        "return __shfl_xor_sync(full, i, 8, 8);",
        "i % 16 < 8 ? i : i - 8",
    ),
    "halves_of_a_warp_meet_apart": (
        "return lane < 16 ? __shfl_sync(0xffff, i, 2) : __reduce_add_sync(0xffff0000, 1);",
        "i % 32 < 16 ? i / 32 * 32 + 2 : 16",
    ),
    "votes": (
        """return __ballot_sync(full, lane % 4 == 1 && lane < 8) * 100
                  + __any_sync(full, t == 5) * 10 + __all_sync(full, t != 5);""",
        "3400 + (i % 64 < 32 ? 10 : 1)",
    ),
    "match_any": ("return __match_any_sync(full, lane / 2);", "3 << (i % 32 / 2 * 2)"),
    "match_all": (
        "int same; return __match_all_sync(full, t < 40, &same) + 0LL + same;",
        "i % 64 < 32 ? 2^32 : 0",
    ),
    "reductions": (
        "return __reduce_min_sync(full, 5 - lane) * 1000 + (int)__reduce_or_sync(full, 0U + lane);",
        "-26000 + 31",
    ),
    "active_lanes_of_a_branch": (
        "if (lane < 5) return __activemask();\n return 0;",
        "i % 32 < 5 ? 31 : 0",
    ),
    "a_block_as_a_group": (
        """__shared__ int s[2][64]; const cg::thread_block block = cg::this_thread_block();
           s[0][block.thread_rank()] = i; block.sync();
           s[1][t] = s[0][block.size() - 1 - t]; cg::sync(block);
           return s[1][t ^ 32] + 1000 * block.group_index().x + 10000 * block.dim_threads().x;""",
        "640000 + i / 64 * 1064 + (95 - i % 64) % 64",
    ),
    "any_group_as_a_thread_group": (
        """__shared__ int s[64]; const cg::thread_group block = cg::this_thread_block();
           const cg::thread_group tile = cg::tiled_partition(block, 4);
           s[t] = t; block.sync(); const int far = s[63 - t]; block.sync();
           s[t] = far; if (t < 4) tile.sync(); block.sync();
           return s[t] * 100 + tile.thread_rank() * 10 + tile.size();""",
        "(63 - i % 64) * 100 + i % 4 * 10 + 4",
    ),
    "tiles_of_tiles_know_their_place": (
        """auto warp = cg::tiled_partition<32>(cg::this_thread_block());
           cg::thread_block_tile<8> tile = cg::tiled_partition<8>(warp);
           return warp.meta_group_rank() * 1000 + tile.meta_group_rank() * 100
                  + tile.meta_group_size() * 10 + tile.thread_rank();""",
        "i % 64 / 32 * 1000 + i % 32 / 8 * 100 + 40 + i % 8",
    ),
    "a_tile_shuffles_and_votes_by_rank": (
        """auto tile = cg::tiled_partition<8>(cg::this_thread_block());
           return tile.ballot(t % 8 < 2) * 1000000 + tile.shfl_down(t, 3) * 1000
                  + (int)tile.shfl(make_float4(0, 0, 0, t), 1).w;""",
        "3000000 + (i % 64 + (i % 8 < 5 ? 3 : 0)) * 1000 + i % 64 / 8 * 8 + 1",
    ),
    "a_tile_reduces_and_scans": (
        """auto tile = cg::tiled_partition<16>(cg::this_thread_block());
           return cg::reduce(tile, t, cg::greater<int>()) * 10000
                  + cg::inclusive_scan(tile, 1) * 100 + cg::exclusive_scan(tile, 2);""",
        "(i % 64 / 16 * 16 + 15) * 10000 + (i % 16 + 1) * 100 + i % 16 * 2",
    ),
    "syncwarp_orders_shared_memory": (
        "__shared__ int s[64]; s[t] = t; __syncwarp(); return s[t ^ 31];",
        "i % 64 / 32 * 32 + 31 - i % 32",
    ),
    "volatile_lanes_keep_in_step": (
        """__shared__ int s[128]; s[2 * t] = s[2 * t + 1] = 0; __syncthreads();
           volatile int* v = s + t / 32 * 64 + 32; v[lane] = 1;
           v[lane] += v[lane - 1];
           v[lane] += v[lane - 2];
           v[lane] += v[lane - 4];
           return v[lane];""",
        "min(i % 32 + 1, 8)",
    ),
    "polling_lets_the_writer_run": (
        """__shared__ volatile int flag; __shared__ int lock;
           if (t == 0) flag = lock = 0; __syncthreads();
           if (t == 63) { flag = 5; atomicExch(&lock, 1); }
           if (t == 0) { while (flag == 0) {} }
           if (t == 1) { while (atomicCAS(&lock, 1, 2) != 1) {} }
           __syncthreads(); return flag * 10 + lock;""",
        "52",
    ),
    "atomics": (
        """__shared__ unsigned u[3]; __shared__ int low; __shared__ float f;
           if (t == 0) u[0] = u[1] = u[2] = f = low = 0; __syncthreads();
           atomicInc(u, 9); atomicDec(u + 1, 9); atomicOr(u + 2, 1 << t % 3);
           atomicMin(&low, -t); atomicAdd(&f, 0.5f); __syncthreads();
           return (((u[0] * 10 + u[1]) * 10 + u[2]) * 100 - low) * 100 + (int)f;""",
        "4676332",
    ),
    "vectors": (
        """const float4 v = make_float4(1, 2, 3, i);
           return v.y + v.w + 1000 * (alignof(float4) + sizeof(uchar3) + alignof(short2));""",
        "23002 + i",
    ),
    "counting_bits": (
        "return __popc(0xf0f) * 1000000 + __ffs(48) * 10000 + __clz(0) * 100 + __brev(1U << 30);",
        "8053202",
    ),
    "byte_perm": ("return __byte_perm(0x33221100, 0x77665544, 0x1570);", "0x11557700"),
    "funnel_shifts": (
        "return __funnelshift_l(0xf0000000, 1, 36) * 256 + __funnelshift_rc(1, 9, 36);",
        "0x1f09",
    ),
    "wide_products": (
        "return (int)__umulhi(1U << 31, 6) * 100 + __dp4a(0x01ff0203, 0x02020202, 10);",
        "320",
    ),
    "mixed_min_is_unsigned": ("return min(-1, 7U) * 10 + max(1.5f, 2.0f);", "72"),
    "rounding": (
        """return __float2int_rn(2.5f) * 1000 + __float2int_rd(-0.5f) * 100
                  + (__fadd_ru(1, 1e-10f) > 1) * 10 + __float2uint_rz(-3.f * t);""",
        "1910",
    ),
    "fast_math": (
        "return lrintf(rsqrtf(4) * 1000 + __expf(0) * 10 + __saturatef(9) + __fdividef(8, 4));",
        "513",
    ),
    "constant_and_device_variables": ("return weights[t % 3] + __ldg(&offset);", "i % 64 % 3 + 41"),
    "the_clock_advances": (
        "const long long start = clock64(); while (clock64() - start < 100) {} return 1;",
        "1",
    ),
    "an_empty_asm_needs_no_gpu": ('int x = i; asm volatile("" : "+r"(x)); return x;', "i"),
    "device_branches_are_taken": (
        "\n#if __CUDA_ARCH__ >= 700\n return 1;\n#else\n return 0;\n#endif\n",
        "1",
    ),
}

PREAMBLE = """
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>
namespace cg = cooperative_groups;
__constant__ int weights[3] = {1, 2, 3};
__device__ int offset = 40;
constexpr unsigned full = 0xffffffff;
template <int N, class T> struct Box { T items[N]; };
"""


def experiment(variants, equals="i", **keys):
    """Two blocks of 64 threads, each of which writes one element of `out`."""
    return json.dumps(
        {
            "source": "k.cu",
            "buffers": {"out": {"type": "int64", "size": 128}},
            "launch": {"grid": 2, "block": 64, "shared": 256},
            "args": ["out"],
            "check": {"out": {"equals": equals}},
            "repetitions": 3,
            "variants": variants,
        }
        | keys
    )


def kernel(name, body):
    return f"""
__device__ long long {name}_of(int i, int t, int lane) {{ {body} }}
__global__ void {name}(long long* out) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = {name}_of(i, threadIdx.x, threadIdx.x % warpSize);
}}
"""


PLAIN = kernel("plain", "return i;")


def failures(rows):
    return {name: row["note"] for name, row in rows.items() if row["status"] != "ok"}


def run_behaviours(project, behaviours, preamble, *arguments):
    source = preamble + "".join(kernel(name, body) for name, (body, _) in behaviours.items())
    variants = {
        name: {"kernel": name, "check": {"out": {"equals": equals}}}
        for name, (_, equals) in behaviours.items()
    }
    rows = project.run(source, experiment(variants), *arguments)
    assert rows.keys() == behaviours.keys()
    assert failures(rows) == {}


def test_device_code_behaves_as_in_cuda(project):
    run_behaviours(project, BEHAVIOURS, PREAMBLE)


def test_device_code_needs_no_toolkit(project, monkeypatch):
    nvcc = project.write("no-headers/bin/nvcc", "#!/bin/sh\nexit 1\n")
    nvcc.chmod(0o755)
    monkeypatch.setenv("PATH", str(nvcc.parent), prepend=os.pathsep)
    preamble = PREAMBLE + "#ifdef CUDART_VERSION\n#error the toolkit was found\n#endif\n"
    run_behaviours(project, BEHAVIOURS, preamble + "int main() { cudaFree(0); }", *CPU)


@pytest.mark.nvcc
def test_sixteen_bit_floats_behave_as_in_cuda(project):
    behaviours = {
        "half_rounds": ("return __half2float(__float2half(2048) + __int2half_rn(3));", "2052"),
        "half_functions": (
            "return __half2int_rn(__hfma(hsqrt(__half(9)), hexp2(__half(2)), __half(i)));",
            "12 + i",
        ),
        "half_pairs": (
            """const __half2 p = __floats2half2_rn(i, 2);
               return __low2float(__shfl_down_sync(~0U, __hfma2(p, __float2half2_rn(2), p), 1));""",
            "3 * (i % 32 == 31 ? i : i + 1)",
        ),
        "bfloat16_rounds": (
            "return __bfloat162float(__hmul(__float2bfloat16(257), hrcp(__nv_bfloat16(0.5f))));",
            "512",
        ),
        "half_atomics": (
            """__shared__ __half s; if (t == 0) s = 0; __syncthreads();
               atomicAdd(&s, __half(0.5f)); __syncthreads(); return float(s);""",
            "32",
        ),
    }
    run_behaviours(project, behaviours, "#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n")


def test_indices_have_three_dimensions_and_warps_follow_them(project):
    source = """
    __global__ void k(long long* out) {
      const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
      const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
      out[block * 60 + thread] = block * 100 + __shfl_sync(thread < 32 ? ~0U : ~0U >> 4, thread, 1);
    }"""
    yaml = experiment(
        ["k"],
        "i / 60 * 100 + (i % 60 < 32 ? 1 : 33)",
        launch={"grid": [2, 3, 4], "block": [5, 4, 3]},
        buffers={"out": {"type": "int64", "size": 24 * 60}},
    )
    assert project.run(source, yaml)["k"]["status"] == "ok"


@pytest.mark.nvcc
def test_a_whole_program_runs_unchanged(project):
    source = """
    #include <cublas_v2.h>
    #include <vector>
    extern __shared__ int staged[];
    static void check(cudaError_t error) { if (error) puts(cudaGetErrorString(error)); }
    struct Timer {
      cudaEvent_t start;
      Timer() : start{} { cudaEventCreate(&start); }
    } timer;
    template <class T = int>
    __global__ void __launch_bounds__(64) k(long long* __restrict__ out) {
      extern __shared__ T alias[];
      staged[threadIdx.x] = blockIdx.x * 64 + threadIdx.x;
      out[staged[threadIdx.x]] = alias[threadIdx.x] + sizeof(R"(<<<")") - 5;
    }
    int main() {
      long long* out;
      check(cudaMalloc(&out, 1'024));
      dim3 blockDim(64);
      cudaFuncSetAttribute(k<int>, cudaFuncAttributeMaxDynamicSharedMemorySize, 256);
      k<int><<<2, blockDim, 256>>>(out);
      cublasHandle_t handle;
      return cublasCreate(&handle);
    }"""
    assert project.run(source, experiment({"k": "k<int>"}))["k"]["status"] == "ok"


def test_what_needs_a_gpu_is_skipped_and_spoils_nothing(project):
    source = """
    #include <cooperative_groups.h>
    #include <cub/cub.cuh>
    #include <mma.h>
    #include <thrust/device_vector.h>
    namespace cg = cooperative_groups;
    using namespace nvcuda;
    using Sum = cub::BlockReduce<int, 64>;
    struct Holder { thrust::device_vector<int> data; };
    int size_of(Holder& holder) { return holder.data.size(); }
    __device__ int rank_in(cg::coalesced_group group) { return group.thread_rank(); }
    __global__ void pairs(cub::KeyValuePair<int, int>* out) { out->key = 0; }
    """
    bodies = {
        "ptx": 'asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane)); return lane;',
        "with_cub": "__shared__ Sum::TempStorage s; return Sum(s).Sum(i);",
        "groups": "return rank_in(cg::coalesced_threads());",
        "wide": "return cg::tiled_partition<64>(cg::this_thread_block()).thread_rank();",
        "tensor": "wmma::fragment<wmma::accumulator, 16, 16, 16, float> c; return i;",
    }
    source += PLAIN + "".join(kernel(name, body) for name, body in bodies.items())
    source += "void launcher(long long* out, cudaStream_t s) { plain << <2, 64, 0, s >> > (out); }"
    variants = {name: name for name in [*bodies, "plain"]} | {
        "pairs": "pairs",
        "hosted": {"host": "launcher"},
        "together": {"kernel": "plain", "launch": {"cooperative": True}},
    }
    rows = project.run(source, experiment(variants, baseline="plain"), *CPU)
    assert rows.pop("plain")["status"] == "ok"
    reasons = {
        "ptx": "inline PTX",
        "with_cub": "CUB",
        "groups": "cooperative groups",
        "wide": "a tile of several warps",
        "tensor": "tensor cores",
        "pairs": "CUB",
        "hosted": "host function",
        "together": "cooperative launch",
    }
    for name, reason in reasons.items():
        assert rows[name]["status"] == "skipped"
        assert "needs a GPU" in rows[name]["note"]
        assert reason in rows[name]["note"]


@pytest.mark.parametrize(
    "mistake",
    ["out[0] = missing;", 'asm("exit;"); out[0] = missing;', "extern __shared__ int s[]; missing;"],
)
def test_a_mistake_is_a_compile_error_at_its_line(project, mistake):
    source = f"__global__ void k(long long* out) {{\n\n  {mistake}\n}}"
    row = project.run(source, experiment(["k"]), *CPU, exit_code=1)["k"]
    assert row["status"] == "compile_error"
    assert "k.cu:3:" in row["note"]
    assert "missing" in row["note"]


def test_faults_are_named_and_cost_only_their_row(project):
    faults = {
        "stuck": ("if (lane < 16) __syncthreads(); else __syncwarp();", "can never complete"),
        "asserts": ("assert(i != 70);", "assertion failed: i != 70"),
        "traps": ("__trap();", "__trap"),
        "overruns": ("extern __shared__ int s[]; s[t + 1] = 0;", "past its 256 bytes"),
        "spills": (
            "__shared__ int n, a[64], s[2][8]; s[0][t] = 0;",
            "64 bytes of its shared array s",
        ),
        "underruns": ("__shared__ int s[64]; s[t - 1] = 0;", "256 bytes of its shared array s"),
    }
    source = PLAIN + "".join(kernel(name, body + "return i;") for name, (body, _) in faults.items())
    rows = project.run(source, experiment([*faults, "plain"]), *CPU, exit_code=1)
    assert rows["plain"]["status"] == "ok"
    for name, (_, note) in faults.items():
        assert rows[name]["status"] == "crashed"
        assert note in rows[name]["note"]


def test_a_missing_barrier_gives_a_wrong_answer(project):
    source = kernel("k", "extern __shared__ int s[]; s[63 - t] = i + 63 - 2 * t; return s[t];")
    assert project.run(source, experiment(["k"]), *CPU, exit_code=1)["k"]["status"] == "wrong"


def test_a_static_shared_array_does_not_start_as_zeros(project):
    source = kernel("k", "__shared__ int s[64]; return i + s[t];")
    assert project.run(source, experiment(["k"]), *CPU, exit_code=1)["k"]["status"] == "wrong"


def test_static_and_dynamic_shared_memory_count_together(project):
    body = "__shared__ int s[10240]; s[t] = i; __syncthreads(); return s[t];"
    variants = {
        name: {"kernel": "k", "launch": {"shared": kib * 1024}}
        for name, kib in [("fits", 187), ("too_big", 188)]
    }
    rows = project.run(kernel("k", body), experiment(variants), *CPU)
    assert (rows["fits"]["status"], rows["too_big"]["status"]) == ("ok", "skipped")
    assert "shared memory" in rows["too_big"]["note"]


def test_flags_that_change_the_meaning_are_kept(project):
    source = kernel("k", "return __cplusplus / 100 + EXTRA;")
    flags = ["-std=c++20", "--use_fast_math", "-DEXTRA=4", "-maxrregcount=32"]
    assert project.run(source, experiment(["k"], "2024", flags=flags))["k"]["status"] == "ok"
