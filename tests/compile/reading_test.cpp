#include <gtest/gtest.h>

#include <array>

#include "backend/cuda/code/instructions.h"
#include "backend/cuda/code/listing.h"
#include "backend/cuda/discovery/peaks.h"
#include "init/declarations.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

namespace gpuexp::compile {
namespace {

using namespace init;
using namespace backend::cuda;

using Lines = std::vector<std::string>;
using Counts = std::map<std::string, int>;

std::vector<KernelDeclaration> kernels_in(std::string_view source) {
  const ScratchDirectory folder;
  write_file(folder.path() / "k.cu", source);
  return find_kernels(folder.path() / "k.cu", {});
}

// Like "k<class|T|>(float*|a|)".
std::string outline(const std::vector<KernelDeclaration>& kernels) {
  const auto list = [](const std::vector<Parameter>& parameters) {
    Lines parts;
    for (const auto& p : parameters) parts.push_back(p.type + '|' + p.name + '|' + p.default_value);
    return join(parts, ";");
  };
  Lines parts;
  for (const auto& k : kernels) {
    parts.push_back(k.name + '<' + list(k.template_parameters) + ">(" + list(k.parameters) + ')');
  }
  return join(parts, " ");
}

TEST(Declarations, AreFoundHoweverTheyAreWritten) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"static __global__ void k(void) {}", "k<>()"},
      {"extern \"C\" { __global__ void k(int) {} }", "k<>(int||)"},
      {"__global__ void __launch_bounds__(256, 2) k(unsigned int) {}", "k<>(unsigned int||)"},
      {"__launch_bounds__(N) __global__ void k(const size_t) {}", "k<>(const size_t||)"},
      {"__global__ BOUNDS(8) void k(float a[], int (*b)[4]) {}", "k<>(float*|a|;int*|b|)"},
      {"__global__ void k(int);\n__global__ void k(int n) {}", "k<>(int|n|)"},
      {"__global__ void k(int a) {} __global__ void k(float a) {}", "k<>(int|a|) k<>(float|a|)"},
      {"__global__ void k(P<int, 2> p = {1, 2}, int n = 1 << 4) {}",
       "k<>(P<int, 2>|p|{1, 2};int|n|1 << 4)"},
      {"namespace a::b { namespace { __global__ void k() {} } } __global__ void j() {}",
       "a::b::k<>() j<>()"},
      {"template <class T, int N = 4> __global__ void k(T* a) {}\n"
       "template <> __global__ void k<int, 1>(int* a) {}\n"
       "template __global__ void k<float, 2>(float*);",
       "k<class|T|;int|N|4>(T*|a|)"},
      {"// __global__ void a() {}\n/* __global__ void b() {} */\n#if 0\n__global__ void c() {\n"
       "#endif\nauto s = R\"x(\" __global__ void d() {)x\"; char c = '{'; int n = 1'000;\n"
       "#define K \\\r\n __global__ void e() {}\n__global__ void k() {}",
       "k<>()"},
      {"\xEF\xBB\xBF#pragma once\r\n__global__ void k(float* __restrict__ a) {\r\n}",
       "k<>(float* __restrict__|a|)"},
      {"__global__ void k(int a", ""},
      {"} __global__ ( ; template __global__ k(", ""},
  };
  for (const auto& [source, expected] : cases) {
    EXPECT_EQ(outline(kernels_in(source)), expected) << source;
  }
}

TEST(Declarations, HaveTheirSignatureOnOneLine) {
  const auto kernels = kernels_in(
      "#include <cstdio>\ntemplate <int N>\n__global__ void k(\n  float *a,  // out\n  int n\n)\n"
      "{ a[0] = n; }");
  EXPECT_EQ(kernels.at(0).signature, "template <int N> __global__ void k(float *a, int n)");
  EXPECT_EQ(kernels.at(0).body.size(), 9U);
}

TEST(Declarations, FollowLocalIncludesOnce) {
  const ScratchDirectory folder;
  const fs::path file = folder.path() / "k.cu";
  const std::vector directories{folder.path() / "inc"};
  write_file(file, "namespace n {\n#include \"a.cuh\"\n}\n#include \"gone.h\"\n// hidden");
  write_file(directories[0] / "a.cuh",
             "#include \"../k.cu\"\n#include \"a.cuh\"\n#define M(x) x\n"
             "__global__ void k() { printf(\"quoted\"); }");
  EXPECT_EQ(outline(find_kernels(file, directories)), "n::k<>()");
  EXPECT_TRUE(mentions(file, directories, "M"));
  for (const char* name : {"hidden", "quoted", "print"}) {
    EXPECT_FALSE(mentions(file, directories, name)) << name;
  }
  EXPECT_THROW(find_kernels(folder.path() / "none.cu", {}), InputError);
}

TEST(Listing, IsTheSameFromEitherDisassembler) {
  const Lines expected{"  MOV R1, 0x10", "L0:", "  @!P0 BRA L0", "  EXIT"};
  EXPECT_EQ(read_sass("\t.section\t.text.k,\"ax\",@progbits\nk:\n /*0000*/  MOV R1, 0x10 ;\n"
                      ".L_x_7:\n /*0010*/ @!P0 BRA `(.L_x_7) ;\n /*0020*/ EXIT ;\n.L_x_8:\n"
                      " /*0030*/ BRA `(.L_x_8);\n /*0040*/ NOP;\n.L_x_9:\n")
                .kernels.at("k"),
            expected);
  EXPECT_EQ(read_sass("\tFunction : k\n /*0000*/ MOV R1, 0x10 ; /* 0x0a */\n /* 0x0e */\n"
                      " /*0010*/ @!P0 BRA 0x10 ;\n /*0020*/ EXIT ;\n /*0030*/ BRA 0x30;\n")
                .kernels.at("k"),
            expected);
}

TEST(Listing, OfPtxHasWholeStatementsAndTheFunctionsCalled) {
  const Listing listing = read_ptx(
      ".global .b8 s[2] = {1};\n.func (.param .b32 r) f(.param .b64 p)\n{\n ret;\n}\n"
      ".visible .entry k(\n.param .u64 k_param_0\n)\n.maxntid 256, 1, 1\n{\n.reg .b32 %r<2>;\n"
      ".loc 1 2 3\nld.param.u64 \t%rd1, [k_param_0]; // a; comment\n$L__BB9_1:\n"
      "{ st.shared::cta.v2.f32 [%r1], {%f1, %f2}; }\ncall.uni (r),\nf,\n(p);\n"
      "@%p1 bra $L__BB9_1;\n}\n");
  EXPECT_EQ(listing.kernels.size(), 1U);
  EXPECT_EQ(
      listing.kernels.at("k"),
      (Lines{"  ld.param.u64 %rd1, [param_0]", "L0:", "  st.shared::cta.v2.f32 [%r1], {%f1, %f2}",
             "  call.uni (r), L1, (p)", "  @%p1 bra L0", "L1:", "  ret"}));
}

TEST(Listing, OfPtxLeavesOutThePrototypeOfAnIndirectCall) {
  const Listing listing = read_ptx(
      ".entry k()\n{\nproto : .callprototype ()_ (.param .b32 _);\ncall %rd1, (p), proto;\n}");
  EXPECT_EQ(listing.kernels.at("k"), (Lines{"L0:", "  call %rd1, (p), L0"}));
}

Counts counted(const Lines& lines, std::string_view read_from) {
  Counts counts = count_instructions(lines, read_from);
  counts.erase("instructions");
  return counts;
}

TEST(Instructions, AreCountedInEverySpelling) {
  const std::vector<std::pair<Lines, Counts>> cases{
      {{"LDG.E.128.SYS R4, [R2]", "LDG.E.LTC128B R4, [R2]", "LDG.E.ENL2.256 R4, R8, [R2]"},
       {{"global load 128", 1}, {"global load 32", 1}, {"global load 256", 1}}},
      {{"RED.E.ADD.F32 [R2], R5", "REDG.E.ADD.64 [R2], R4", "ATOMG.E.MAX PT, R2, [R2], R5"},
       {{"global atomic add", 2}, {"global atomic max", 1}}},
      {{"ATOMS.POPC.INC.32 RZ, [R0]", "ATOM.E.CAS PT, R2, [R2], R4, R5", "REDUX.SUM UR4, R0"},
       {{"shared atomic add", 1}, {"generic atomic cas", 1}}},
      {{"@!PT LDS RZ, [RZ]", "LDGSTS.E.BYPASS.128 [R0], [R2]", "LDSM.16.M88.2 R4, [R0]"},
       {{"global load 128", 1}, {"shared store 128", 1}, {"async copy", 1}, {"matrix load", 1}}},
      {{"BRA.DIV UR4, L1", "L0:", "EXIT", "L1:", "WARPSYNC R0", "BRA L0"}, {}},
      {{"EXIT", "L0:", "BRA L0", "NOP"}, {}},
      {{"L0:", "BRX R2 -0x30 (*\"BRANCH_TARGETS L1,L0\"*)", "L1:", "EXIT"}, {{"loops", 1}}},
      {{"MOV R1, R2", "L0:", "BRA L0"}, {{"loops", 1}}},
      {{"L0:", "L1:", "STL.U8 [R1], R0", "@P0 BRA L1", "@P1 BRA L0", "EXIT"},
       {{"loops", 1}, {"local store 8", 1}}},
  };
  for (const auto& [lines, expected] : cases) EXPECT_EQ(counted(lines, "SASS"), expected);
  EXPECT_EQ(count_instructions({"EXIT", "L0:", "BRA L0", "NOP"}, "SASS").at("instructions"), 1);
}

TEST(Instructions, OfInlineAssemblyMayHaveSpaces) {
  EXPECT_EQ(counted({"cp.async.ca.shared.global [%r1 + 0], [%rd1 + 0], 16",
                     "st.global .v2 .f32 [%rd1], {%f1, %f2}"},
                    "PTX"),
            (Counts{{"async copy", 1},
                    {"global load 128", 1},
                    {"shared store 128", 1},
                    {"global store 64", 1}}));
}

// Each line of SASS is what ptxas 13.0 makes of the PTX beside it.
TEST(Instructions, OfEachUnitHaveOneNameInPtxAndInSass) {
  const std::vector<std::array<const char*, 3>> cases{
      {"tensor mma fp16", "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", "HMMA.16816.F32"},
      {"tensor mma bf16", "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32",
       "HMMA.16816.F32.BF16"},
      {"tensor mma tf32", "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32",
       "HMMA.1688.F32.TF32"},
      {"tensor mma fp64", "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64", "DMMA.8x8x4"},
      {"tensor mma int8", "mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32", "IMMA.16832.S8.U8"},
      {"tensor mma int4", "mma.sync.aligned.m16n8k64.row.col.s32.s4.s4.s32", "IMMA.16864.S4.S4"},
      {"tensor mma fp8", "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32",
       "QMMA.16832.F32.E4M3.E5M2"},
      {"tensor mma sparse-fp16",
       "mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
       "HMMA.SP.16816.F32"},
      {"tensor wgmma bf16", "wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16",
       "HGMMA.64x8x16.F32.BF16"},
      {"tensor wgmma fp8", "wgmma.mma_async.sync.aligned.m64n8k32.f32.e4m3.e4m3",
       "QGMMA.64x8x32.F32.E4M3.E4M3"},
      {"tensor wgmma int8", "wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.s8",
       "IGMMA.64x8x32.S8.S8"},
      {"tensor wgmma int1", "wgmma.mma_async.sync.aligned.m64n8k256.s32.b1.b1.and.popc",
       "BGMMA.64x8x256.AND.POPC"},
      {"tensor mma fp4", "mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e2m1.f32",
       "QMMA.16832.F32.E2M1.E2M1"},
      {"tmem load", "tcgen05.ld.sync.aligned.32x32b.x2.b32", "LDTM.x2"},
      {"arithmetic fp32", "fma.rn.f32.bf16", "FHFMA.BF16"},
      {"tensor tcgen05 fp8", "tcgen05.mma.cta_group::2.kind::f8f6f4", "UTCQMMA.2CTA"},
      {"tensor tcgen05 fp4", "tcgen05.mma.cta_group::1.kind::mxf4.block_scale", "UTCOMMA"},
      {"tensor tcgen05 int8", "tcgen05.mma.cta_group::1.kind::i8", "UTCIMMA"},
      {"bulk load", "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes",
       "UTMALDG.1D"},
      {"bulk load", "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes",
       "UBLKCP.S.G"},
      {"bulk store", "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group", "UTMASTG.1D"},
      {"bulk store", "cp.async.bulk.global.shared::cta.bulk_group", "UBLKCP.G.S"},
      {"bulk store", "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes",
       "UBLKCP.S.S"},
      {"bulk reduction", "cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.bulk_group",
       "UTMAREDG.1D.ADD"},
      {"bulk reduction", "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32",
       "UBLKRED.G.S.ADD"},
      {"cluster store 32", "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32",
       "STAS"},
      {"cluster atomic add",
       "red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32",
       "REDAS.ADD"},
      {"texture load", "tex.1d.v4.s32.s32", "TLD.LZ"},
      {"surface load", "suld.b.1d.b32.trap", "SULD.D.BA.1D.STRONG.SM.TRAP"},
      {"surface store", "sust.b.1d.b32.trap", "SUST.D.BA.1D.STRONG.SM.TRAP"},
      {"surface atomic", "sured.b.add.1d.u32.trap", "SURED.D.BA.1D.ADD.STRONG.SYS.TRAP"},
      {"arithmetic fp32", "fma.rn.f32", "FFMA R0, R1, R2, R3"},
      {"arithmetic fp64", "fma.rn.f64", "DFMA R0, R2, R4, R6"},
      {"arithmetic fp16", "fma.rn.f16x2", "HFMA2 R3, R12, R13, R10"},
      {"arithmetic bf16", "fma.rn.bf16x2", "HFMA2.MMA.BF16_V2 R28, R29, R6, R7"}};
  for (const auto& [kind, ptx, sass] : cases) {
    EXPECT_EQ(counted({ptx}, "PTX"), (Counts{{kind, 1}})) << ptx;
    EXPECT_EQ(counted({sass}, "SASS"), (Counts{{kind, 1}})) << sass;
    EXPECT_EQ(has_no_effect({ptx, "ret"}), std::string_view(kind).starts_with("arithmetic")) << ptx;
  }
  EXPECT_EQ(counted({"GMMA"}, "SASS"), (Counts{{"tensor mma unknown", 1}}));
  EXPECT_EQ(counted({"UTCHMMA"}, "SASS"), (Counts{{"tensor tcgen05 fp16/tf32", 1}}));
}

TEST(Instructions, ThatOnlyLookLikeWorkAreNotCounted) {
  EXPECT_EQ(counted({"HFMA2.MMA R5, -RZ, RZ, 0, 0", "HADD2.F32 R2, -RZ, R0.H1_H1", "UTMAPF.L2.1D"},
                    "SASS"),
            Counts{});
  EXPECT_EQ(
      counted({"wgmma.fence.sync.aligned", "cp.async.bulk.commit_group", "cp.async.wait_all",
               "cp.async.bulk.prefetch.L2.global [%rd1], 64", "mad.lo.s32 %r1, %r2, %r3, %r4"},
              "PTX"),
      Counts{});
}

TEST(HasNoEffect, IsFalseWhereverThereIsDoubt) {
  EXPECT_TRUE(has_no_effect({"ld.global.f32 %f1, [%rd1]", "bar.sync 0", "ret"}));
  EXPECT_FALSE(has_no_effect({}));
  EXPECT_FALSE(has_no_effect({"L0:", "@%p1 bra L0", "ret"}));
  for (const char* line : {"st.shared.f32 [%r1], %f1", "ld.volatile.global.f32 %f1, [%rd1]", "trap",
                           "nanosleep.u32 5", "call.uni f", "red.add.u32 [%rd1], 1", "novel.op"}) {
    EXPECT_FALSE(has_no_effect({line, "ret"})) << line;
  }
}

// Against NVIDIA's data sheets, with the SM count and the boost clock that each assumes.
TEST(Peaks, AreThoseOfTheDataSheets) {
  struct Case {
    const char* arch;
    const char* name;
    double sm_ghz;
    std::map<std::string, double> tflops;
  };
  for (const auto& [arch, name, sm_ghz, tflops] : std::vector<Case>{
           {"sm_90",
            "NVIDIA H100 80GB HBM3",
            132 * 1.83,
            {{"bf16 tensor", 989.4}, {"tf32 tensor", 494.7}, {"fp8 tensor", 1978.9}}},
           {"sm_90",
            "NVIDIA H200",
            132 * 1.98,
            {{"fp32", 66.9}, {"fp64", 33.5}, {"fp64 tensor", 66.9}, {"bf16", 133.8}}},
           {"sm_80",
            "NVIDIA A100-SXM4-40GB",
            108 * 1.41,
            {{"fp32", 19.5}, {"fp64", 9.7}, {"fp16", 78}, {"bf16", 39}, {"fp16 tensor", 312}}},
           {"sm_70", "Tesla V100-SXM2-16GB", 80 * 1.53, {{"fp32", 15.7}, {"fp16 tensor", 125}}},
           {"sm_75", "Tesla T4", 40 * 1.59, {{"fp32", 8.1}, {"int8 tensor", 130}}},
           {"sm_89", "NVIDIA L4", 58 * 2.04, {{"fp32", 30.3}, {"fp8 tensor", 242.5}}}}) {
    for (const auto& [unit, expected] : tflops) {
      EXPECT_NEAR(flops_per_sm_clock(arch, name).at(unit) * sm_ghz / 1e3, expected, expected / 100)
          << name << ' ' << unit;
    }
  }
}

TEST(Peaks, AreLeftOutWhereAModelMayBeSlowed) {
  for (const auto& [arch, name] : {std::pair{"sm_89", "NVIDIA GeForce RTX 4090"},
                                   {"sm_90", "NVIDIA H20"},
                                   {"sm_86", "NVIDIA A10G"},
                                   {"sm_89", "NVIDIA L40"}}) {
    EXPECT_EQ(flops_per_sm_clock(arch, name), (Counts{{"fp32", 256}})) << name;
  }
  EXPECT_FALSE(flops_per_sm_clock("sm_90", "NVIDIA H800").contains("fp64"));
  EXPECT_EQ(flops_per_sm_clock("sm_130", "NVIDIA H100"), Counts{});
}

constexpr auto real_kernels = R"(
extern "C" __global__ void mixed(const float4* in, float* out, const int* at) {
  __shared__ float sums[256];
  const float4 v = in[threadIdx.x];
  sums[threadIdx.x] = v.x + v.y + v.z;
  __syncthreads();
  atomicAdd(&sums[at[threadIdx.x]], v.w);
  __syncthreads();
  atomicAdd(out + threadIdx.x, __shfl_down_sync(~0u, sums[threadIdx.x], 1));
}
extern "C" __global__ void looping(long long* out, int n) {
#pragma unroll 1
  for (int i = 0; i < n; ++i) out[i] = i;
}
extern "C" __global__ void dead(int n) {
  __shared__ int unread[256];
  for (int i = 0; i < n; ++i) unread[threadIdx.x] = i;
})";

class RealCode : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    const auto nvcc = find_program("nvcc", {"/usr/local/cuda/bin"});
    if (!nvcc) GTEST_SKIP() << "needs nvcc";
    write_file(folder.path() / "k.cu", real_kernels);
    const Finished done =
        run_command({{*nvcc, "-cubin", "-keep", "-arch", GetParam(), "k.cu"}, folder.path()});
    ASSERT_TRUE(done.ok) << done.output;
  }
  ScratchDirectory folder;
};

TEST_P(RealCode, IsCountedFromPtxAndFromSass) {
  Counts mixed{{"barriers", 2},          {"shuffles", 1},          {"global load 128", 1},
               {"global load 32", 1},    {"shared store 32", 1},   {"shared load 32", 1},
               {"global atomic add", 1}, {"shared atomic add", 1}, {"arithmetic fp32", 2}};
  const Counts looping{{"loops", 1}, {"global store 64", 1}};
  const fs::path ptx_file = folder.path() / "k.ptx";
  const Listing ptx = read_listing(folder.path() / "k.cu", ptx_file);  // which is no cubin
  EXPECT_EQ(ptx.read_from, "PTX");
  EXPECT_EQ(counted(ptx.kernels.at("mixed"), "PTX"), mixed);
  EXPECT_EQ(counted(ptx.kernels.at("looping"), "PTX"), looping);
  for (const auto& [name, lines] : ptx.kernels) EXPECT_EQ(has_no_effect(lines), name == "dead");

  if (!find_disassembler()) GTEST_SKIP() << "the rest needs nvdisasm or cuobjdump";
  const Listing sass = read_listing(folder.path() / "k.cubin", ptx_file);
  mixed.erase("shared atomic add");
  mixed["shared atomic cas loop"] = mixed["loops"] = 1;
  mixed["shared load 32"] = 2;
  mixed["arithmetic fp32"] = 3;
  EXPECT_EQ(sass.read_from, "SASS");
  EXPECT_EQ(counted(sass.kernels.at("mixed"), "SASS"), mixed);
  EXPECT_EQ(counted(sass.kernels.at("looping"), "SASS"), looping);
  EXPECT_EQ(sass.kernels.at("dead").back(), "  EXIT");
}

INSTANTIATE_TEST_SUITE_P(Architectures, RealCode, testing::Values("sm_75", "sm_90", "sm_120"));

}  // namespace
}  // namespace gpuexp::compile
