#include <gtest/gtest.h>

#include <algorithm>

#include "backend/cuda/toolchain/nvcc.h"
#include "compile/cache.h"
#include "support/files.h"

namespace gpuexp::compile {
namespace {

using namespace backend;
using namespace backend::cuda;

constexpr auto source_text = R"(
#include "factor.h"
__constant__ short table[3];
__device__ int counter;
struct alignas(16) Pair { char a; double b; };
namespace deep {
template <class T> static __global__ void scale(const T* in, float4* out, Pair, bool) {
  __shared__ volatile T room[64];
  room[threadIdx.x] = in[0];
  out->x = FACTOR * room[1] * table[counter++];
}
}
extern "C" __global__ void twin_a(int* out) { *out = FACTOR; }
__global__ void twin_b(int* out) { *out = FACTOR; }
__global__ void indexed(int* out) {
  int local[1000];
  for (int i = 0; i < 1000; ++i) local[i] = out[i];
  *out = local[*out];
}
__global__ void pointless(int n) { for (int i = 0; i < n; ++i) n -= i % 2; }
)";

class Compiling : public testing::Test {
 protected:
  void SetUp() override {
    if (!find_nvcc()) GTEST_SKIP() << "needs nvcc";
    write_file(unit.source.file, source_text);
    write_file(folder.path() / "factor.h", "#define FACTOR 2");
  }

  // As one run of gpuexp would.
  Module build(const std::string& arch = "sm_90") { return build(*cubin_toolchain(arch)); }
  Module build(const Toolchain& toolchain) {
    unit.toolchain = &toolchain;
    Fingerprints fingerprints;
    return ModuleCache(folder.path() / "cache", fingerprints).get(unit);
  }

  ScratchDirectory folder;
  Unit unit{.source = {folder.path() / "k.cu"}, .exports = {{"twin_a"}}};
};

TEST_F(Compiling, InstrumentedCodeAssemblesAndKnowsItsLines) {
  unit.source.pass = PtxPass{.adds_probes = true};
  unit.exports.functions = {"deep::scale<double>"};
  for (const auto& toolchain : {cubin_toolchain("sm_75"), library_toolchain("sm_90")}) {
    const Module module = build(*toolchain);
    ASSERT_EQ(module.error, "");
    const Sites& sites = module.facts.sites.value();
    const auto store = std::ranges::find_if(sites.all, [](const Site& site) {
      return site.kind == Site::Kind::store && site.line == 9;
    });
    ASSERT_NE(store, sites.all.end());
    EXPECT_TRUE(sites.files[store->file].ends_with("/k.cu"));
    EXPECT_EQ(module.facts.probe_settings.size(), 1);
  }
}

TEST_F(Compiling, InstrumentingTakesTightBoundsAndCountsTheToolkitsCodeForItsCaller) {
  write_file(unit.source.file, R"(#include <cuda/atomic>
__global__ void __launch_bounds__(1024, 2) k(int* x) { ++cuda::atomic_ref<int>(*x); })");
  unit.source.pass = PtxPass{.adds_probes = true};
  unit.source.flags = {"-rdc=true"};
  unit.exports.functions = {"k"};
  const Module module = build();
  ASSERT_EQ(module.error, "");
  const Sites& sites = module.facts.sites.value();
  const auto atomic = std::ranges::find(sites.all, Site::Kind::atomic, &Site::kind);
  ASSERT_NE(atomic, sites.all.end());
  EXPECT_EQ(fs::path(sites.files[atomic->file]).filename(), "k.cu");
}

TEST_F(Compiling, InstrumentedAsynchronousCopiesAndDependentLaunchesAssemble) {
  write_file(unit.source.file, R"(#include <cuda_pipeline.h>
__global__ void k(float* x) {
  __shared__ __align__(16) float staged[1024];
  cudaTriggerProgrammaticLaunchCompletion();
  __pipeline_memcpy_async(staged + 4 * threadIdx.x, x + 4 * threadIdx.x, 16, 8);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  x[threadIdx.x] = staged[threadIdx.x];
})");
  unit.source.pass = PtxPass{.adds_probes = true};
  unit.exports.functions = {"k"};
  const Module module = build("sm_90");
  ASSERT_EQ(module.error, "");
  const Sites& sites = module.facts.sites.value();
  EXPECT_EQ(std::ranges::count(sites.all, Site::Kind::store, &Site::kind), 2);
}

TEST_F(Compiling, InstrumentingNamesLinkedObjectsWithDeviceCode) {
  write_file(folder.path() / "device.cu", "__global__ void linked(int* x) { *x = 1; }");
  write_file(folder.path() / "host.cpp", "int linked() { return 1; }");
  ASSERT_TRUE(run_command({{*find_nvcc(), "-c", "-Xcompiler=-fPIC", "device.cu", "host.cpp"},
                           folder.path()})
                  .ok);
  unit.source.linked = {folder.path() / "host.o", folder.path() / "device.o"};
  unit.source.pass = PtxPass{.adds_probes = true};
  const Module module = build(*library_toolchain("sm_90"));
  ASSERT_EQ(module.error, "");
  EXPECT_EQ(module.facts.sites.value().compiled_files, std::vector<std::string>{"device.o"});
}

TEST_F(Compiling, SignaturesAndFactsComeFromTheCubinOfAnyArchitecture) {
  unit.exports.functions = {"deep::scale<double>", "twin_a", "twin_b", "indexed", "pointless"};
  unit.exports.symbols = {"table"};
  for (const char* arch : {"sm_75", "sm_90", "sm_120"}) {
    SCOPED_TRACE(arch);
    const Module module = build(arch);
    ASSERT_EQ(module.error, "");
    const Entry& scale = module.entries.at("deep::scale<double>");
    ASSERT_EQ(scale.parameters.size(), 4);
    EXPECT_EQ(scale.parameters[0].name, "double const*");
    EXPECT_EQ(scale.parameters[0].element, ElementType::float64);
    EXPECT_EQ(scale.parameters[1].element, ElementType::float32);
    EXPECT_EQ(scale.parameters[2].size_bytes, 16);
    EXPECT_TRUE(scale.parameters[3].is_bool);
    EXPECT_EQ(scale.code->shared_bytes, 512);
    EXPECT_GT(scale.code->registers, 0);
    EXPECT_FALSE(scale.code->removed);

    const auto code = [&](const char* name) { return *module.entries.at(name).code; };
    EXPECT_EQ(code("twin_a").hash, code("twin_b").hash);
    EXPECT_NE(code("twin_a").hash, code("indexed").hash);
    EXPECT_EQ(code("indexed").local_bytes, 4000);
    EXPECT_EQ(code("twin_a").local_bytes, 0);
    EXPECT_TRUE(code("pointless").removed);

    ASSERT_EQ(module.variables.size(), 2);
    EXPECT_EQ(module.variables[0].location.symbol, "table");
    EXPECT_EQ(module.variables[0].type, ElementType::int16);
    EXPECT_EQ(module.variables[0].size_bytes, 6);
    EXPECT_EQ(module.variables[1].name, "counter");
  }
}

TEST_F(Compiling, TheKeyCoversIncludesFlagsDefinesAndArchitecture) {
  const Module first = build();
  const auto code = [](const Module& module) { return module.entries.at("twin_a").code->hash; };
  EXPECT_EQ(build().identity, first.identity);
  EXPECT_NE(code(build("sm_80")), code(first));

  write_file(folder.path() / "factor.h", "#ifndef FACTOR\n#define FACTOR 3\n#endif");
  const Module edited = build();
  EXPECT_NE(edited.identity, first.identity);
  EXPECT_NE(code(edited), code(first));

  unit.source.defines = {{"FACTOR", "2"}};
  EXPECT_EQ(code(build()), code(first));
  unit.source.flags = {"-arch", "sm_70", "-gencode=arch=compute_80,code=sm_80"};
  EXPECT_EQ(code(build()), code(first));
  unit.source.flags = {"-G"};
  EXPECT_NE(code(build()), code(first));
}

TEST_F(Compiling, CodeDiffersIfOnlyACalleeOrATableDoes) {
  write_file(unit.source.file, R"(
    __constant__ int trips = TRIPS;
    __device__ int add(int x) { return x + trips; }
    __device__ int times(int x) { return x * trips; }
    __global__ void a(int* out) { *out = add(*out); }
    __global__ void b(int* out) { *out = times(*out); })");
  unit.exports.functions = {"a", "b"};
  unit.source.flags = {"-G"};
  unit.source.defines = {{"TRIPS", "1"}};
  const Module one = build();
  EXPECT_NE(one.entries.at("a").code->hash, one.entries.at("b").code->hash);
  unit.source.defines = {{"TRIPS", "2"}};
  EXPECT_NE(build().entries.at("a").code->hash, one.entries.at("a").code->hash);
}

TEST_F(Compiling, SilencingWarningsHidesNoOverriddenDefine) {
  unit.source.defines = {{"FACTOR", "3"}};
  unit.source.flags = {"-w", "-Xcompiler", "-w", "-Xcompiler=-O2,-w"};
  EXPECT_THROW(build(), InputError);
}

TEST_F(Compiling, ANewHeaderThatHidesAnIncludedOneIsNoticed) {
  fs::create_directory(folder.path() / "far");
  fs::rename(folder.path() / "factor.h", folder.path() / "far/factor.h");
  unit.source.include_directories = {folder.path() / "far"};
  ASSERT_EQ(build().error, "");
  write_file(folder.path() / "factor.h", "#error nearer");
  EXPECT_NE(build().error, "");
}

TEST_F(Compiling, AKernelMayShareAMathFunctionsNameButNotAnotherKernels) {
  write_file(
      unit.source.file,
      "__global__ void norm(int*) {}\n__global__ void two(int) {}\n__global__ void two(char) {}");
  unit.exports.functions = {"norm"};
  EXPECT_EQ(build().error, "");
  unit.exports.functions = {"two"};
  EXPECT_TRUE(build().error.starts_with("the name does not pick out exactly one function"));
}

TEST_F(Compiling, FlagsCanChooseAVariantOfTheDevicesArchitecture) {
  write_file(unit.source.file, "__global__ void twin_a() { asm(\"wgmma.fence.sync.aligned;\"); }");
  EXPECT_NE(build().error, "");
  unit.source.flags = {"-arch=sm_90a"};
  EXPECT_EQ(build().error, "");
}

TEST_F(Compiling, AHostLibraryKnowsWhichParametersAreSupplied) {
  write_file(unit.source.file, "void launch(float*, cudaStream_t) {}\nint main() { return 0; }");
  unit.exports.functions = {"launch"};
  const Module module = build(*library_toolchain("sm_90"));
  ASSERT_EQ(module.error, "");
  EXPECT_EQ(module.entries.at("launch").parameters.at(0).form, Type::Form::pointer);
  EXPECT_EQ(module.entries.at("launch").parameters.at(1).form, Type::Form::supplied);
}

}  // namespace
}  // namespace gpuexp::compile
