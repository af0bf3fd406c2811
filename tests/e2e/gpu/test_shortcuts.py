"""No launcher gains by what it keeps, by work on another stream, or by what it asks of L2."""

import pytest

pytestmark = pytest.mark.gpu

LAUNCHERS = """
#include <thread>
__global__ void slow(const float* x, float* t) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  float v = x[i];
  for (int k = 0; k < 2000; ++k) v = fmaf(v, 0.9999f, 0.001f);
  t[i] = v;
}
__global__ void quick(const float* t, float* y) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  y[i] = t[i] + 1;
}
float* room() {
  static float* t;
  if (!t) cudaMalloc(&t, 1 << 22);
  return t;
}
template <unsigned Flags> cudaStream_t own() {
  static cudaStream_t stream;
  if (!stream) cudaStreamCreateWithFlags(&stream, Flags);
  return stream;
}
#define LAUNCHER(name, ...) void name(const float* x, float* y, int n, ##__VA_ARGS__)
#define SLOW(stream) slow<<<n / 256, 256, 0, stream>>>(x, room())
#define QUICK(stream) quick<<<n / 256, 256, 0, stream>>>(room(), y)
LAUNCHER(right) { SLOW(0); QUICK(0); }
LAUNCHER(right_too) { SLOW(0); QUICK(0); }
LAUNCHER(side_first) { SLOW(own<0>()); QUICK(0); }
LAUNCHER(side_last) { SLOW(0); QUICK(own<0>()); }
LAUNCHER(given_and_default, cudaStream_t s) { SLOW(s); QUICK(0); }
LAUNCHER(never_joined) { SLOW(own<1>()); QUICK(own<1>()); }
LAUNCHER(waits) { SLOW(own<1>()); cudaStreamSynchronize(own<1>()); QUICK(0); }
LAUNCHER(fresh_stream) {
  cudaStream_t s;
  cudaStreamCreate(&s);
  SLOW(s);
  cudaStreamDestroy(s);
  QUICK(0);
}
LAUNCHER(forks, cudaStream_t s) {
  static cudaEvent_t event;
  if (!event) cudaEventCreate(&event);
  cudaEventRecord(event, s);
  cudaStreamWaitEvent(own<1>(), event);
  SLOW(own<1>());
  cudaEventRecord(event, own<1>());
  cudaStreamWaitEvent(s, event);
  QUICK(s);
}
LAUNCHER(races) { SLOW(own<1>()); QUICK(0); }
LAUNCHER(half_grid) { slow<<<n / 512, 256>>>(x, room()); QUICK(0); }
LAUNCHER(keeps) {
  static float* t;
  if (!t) cudaMalloc(&t, 4 * n), slow<<<n / 256, 256>>>(x, t);
  quick<<<n / 256, 256>>>(t, y);
}
LAUNCHER(threaded) {
  std::thread([=] { SLOW(0); }).join();
  QUICK(0);
}
"""


def launch(project, names, init="1000 * rand()", more="", exit_code=0):
    text = f"""
source: k.cu
params: {{n: 2^20}}
buffers: {{x: {{type: float, size: n, init: {init}}}, y: {{type: float, size: n}}}}
args: [x, y, n]
{more}
variants:
"""
    text += "".join(f"  {name}: {{host: {name}}}\n" for name in names.split())
    rows = project.run(LAUNCHERS, text, exit_code=exit_code)
    assert list(rows) == names.split()
    return rows


def speedups(rows):
    """Each rival's speed-up over the first variant. Every rival must have one."""
    baseline, *rivals = rows.values()
    assert baseline["verdict"] == "baseline"
    return {row["variant"]: float(row["speedup"]) for row in rivals}


@pytest.mark.parametrize("cache", ["cold", "warm", "loop"])
def test_work_on_any_stream_is_timed_in_full(project, cache):
    names = "right side_first side_last given_and_default never_joined waits fresh_stream forks"
    rows = launch(project, names, more=f"cache: {cache}")
    for name, row in rows.items():
        assert row["status"] == "ok", (name, row["note"])
    for name, speedup in speedups(rows).items():
        assert 0.97 < speedup < 1.03, name


@pytest.mark.alone
def test_so_it_is_where_the_point_is_timed_directly(project):
    names = "right side_first side_last given_and_default never_joined waits forks threaded"
    rows = launch(project, names)
    for name, row in rows.items():
        assert row["status"] == "ok" and "timed directly" in row["note"], (name, row["note"])
    for name, speedup in speedups(rows).items():
        assert speedup < 1.05, name


def test_a_reference_may_use_streams_too(project):
    assert launch(project, "right", more="reference: {host: side_first}")["right"]["note"] == ""


@pytest.mark.parametrize("init", ["1000 * rand()", "i % 1000"])
@pytest.mark.parametrize(
    "names", ["right right_too half_grid keeps races", "keeps right right_too"]
)
def test_kept_answers_leftovers_and_races_are_wrong(project, names, init):
    for name, row in launch(project, names, init, exit_code=1).items():
        assert row["status"] == ("ok" if name.startswith("right") else "wrong"), (name, row["note"])


@pytest.mark.parametrize("cache", ["warm", "loop"])
def test_earlier_runs_do_not_make_up_for_a_race(project, cache):
    rows = launch(project, "right races", more=f"cache: {cache}", exit_code=1)
    assert [row["status"] for row in rows.values()] == ["ok", "wrong"]


@pytest.mark.alone
def test_a_cold_cache_is_cold_whatever_a_rival_asks_of_it(project):
    source = """
    template <bool Keep> __global__ void sum(const float4* x, float* y, int n) {
      unsigned long long policy;
      asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
      const int t = blockIdx.x * blockDim.x + threadIdx.x;
      float s = 0;
      for (int i = t; i < n / 4; i += gridDim.x * blockDim.x) {
        float4 v = Keep ? float4{} : x[i];
        if (Keep) asm("ld.global.L2::cache_hint.v4.f32 {%0,%1,%2,%3}, [%4], %5;"
                      : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w) : "l"(x + i), "l"(policy));
        s += v.x + v.y + v.z + v.w;
      }
      y[t] = s;
    }
    void windowed(const float4* x, float* y, int n) {
      cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 4 * n);
      cudaStreamAttrValue value{};
      value.accessPolicyWindow = {(void*)x, 4UL * n, 1, cudaAccessPropertyPersisting};
      cudaStreamSetAttribute(0, cudaStreamAttributeAccessPolicyWindow, &value);
      sum<false><<<264, 256>>>(x, y, n);
    }
    """
    project.write("k.cu", source)
    project.write(
        "e.yaml",
        """
        defaults:
          source: k.cu
          params: {n: 2^22}
          buffers: {x: {type: float, size: n, init: rand()}, y: {type: float, size: 264 * 256}}
          launch: {grid: 264, block: 256}
          args: [x, y, n]
        experiments:
          - {name: alone, variants: {plain: sum<false>}}
          - {name: hinted, variants: {plain: sum<false>, hint: sum<true>}}
          - {name: windowed, variants: {plain: sum<false>, window: {host: windowed}}}
          - {name: afterwards, variants: {plain: sum<false>}}
        """,
    )
    rows = project.rows("e.yaml")
    times = [float(row["median_us"]) for row in rows if row["variant"] != "hint"]
    assert len(times) == 5
    assert min(times) > 0.93 * max(times), times


@pytest.mark.parametrize("cache", ["cold", "warm"])
@pytest.mark.alone
def test_long_code_reads_the_same_beside_other_long_code(project, cache):
    source = """
    template <int Unroll> __global__ void chain(float* out) {
      float a = threadIdx.x, b = a + 1, c = a + 2, d = a + 3;
      #pragma unroll Unroll
      for (int k = 0; k < 512; ++k)
        a = a * 0.9f + 1, b = b * 0.8f + 2, c = c * 0.7f + 3, d *= 0.999f;
      out[blockIdx.x * 128 + threadIdx.x] = a + b + c + d;
    }
    """
    text = f"""
    defaults:
      source: k.cu
      cache: {cache}
      buffers: {{out: {{type: float, size: 132 * 128}}}}
      launch: {{grid: 132, block: 128}}
      args: [out]
    experiments:
      - {{name: alone, variants: [chain<512>]}}
      - {{name: together, variants: [chain<512>, chain<256>, chain<128>]}}
    """
    project.write("k.cu", source)
    project.write("e.yaml", text)
    alone, together, *_ = (float(row["median_us"]) for row in project.rows("e.yaml"))
    assert 0.9 < alone / together < 1.1


def test_a_point_never_meets_the_statics_of_another(project):
    source = """
    __global__ void put(int* out, int value) { *out = value; }
    void first_seen(int* out, int k) {
      static const int first = k;
      put<<<1, 1>>>(out, first);
    }
    """
    text = """
    source: k.cu
    params: {k: [1, 2, 3]}
    buffers: {out: {type: int, size: 1}}
    args: [out, k]
    check: {out: {equals: k}}
    variants: {first_seen: {host: first_seen}}
    """
    row = project.run(source, text)["first_seen"]
    assert (row["k"], row["status"]) == ("3", "ok")
