// The cures of --what-if, as far as a compiler can show them. The GPU's tests time them.
#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "backend/cuda/code/constant_division.h"
#include "backend/cuda/code/cures.h"
#include "backend/cuda/toolchain/nvcc.h"
#include "compile/cache.h"
#include "support/text.h"

namespace gpuexp::compile {
namespace {

// Every kind of access and of arithmetic that a cure rewrites.
constexpr auto source = R"(#include <cuda_fp16.h>
#include <cuda_pipeline.h>
__constant__ float table[64] = {1};
__device__ __noinline__ float through(const float* p) { return p[threadIdx.x]; }
__global__ void k(float* x, double* d, signed char* c, __half2* h, long long* l, int n) {
  __shared__ __align__(16) float s[1024];
  const int i = threadIdx.x;
  s[i] = x[i * n] + table[i] + through(n ? x : s) + s[i * 32 - 8];
  __pipeline_memcpy_async(s + 4 * i, x + 4 * i, 16);
  __syncthreads();
  reinterpret_cast<float4*>(x)[i] = reinterpret_cast<float4*>(s)[2 * i];
  c[i] = c[i * 3] + 1, l[i] = c[i + 7] + l[i * 2] / n, c[99] = 0;
  reinterpret_cast<int*>(x)[i + 5] = l[i + 9] + i % n;
  h[i] = __hfma2(h[i + 1], h[i + 2], h[i + 3]);
  atomicAdd(x + i, 1.f), atomicAdd(d, d[i + 1] * 3), atomicMax(l, i), atomicAdd(s + n, 2.f);
  x[i + 2] = std::pow(x[i + 3], 1.5f) / sqrtf(x[i + 4]);
  double sum = 0;
  sum += 1e-3 * x[i + 6] + .5 * static_cast<double>(x[i + 7]), x[i + 8] = sum;
})";

class Cures : public testing::Test {
 protected:
  void SetUp() override {
    if (!backend::cuda::find_nvcc()) GTEST_SKIP() << "needs nvcc";
    toolchain_ = backend::cuda::cubin_toolchain("sm_90");
    write_file(folder_.path() / "k.cu", source);
  }

  backend::Module build(const PtxPass& pass) {
    backend::Module module =
        cache_.get({toolchain_.get(), {.file = folder_.path() / "k.cu", .pass = pass}, {{"k"}}});
    EXPECT_EQ(module.error, "");
    return module;
  }

  // Returns how many instructions of the kind the line has with the edits.
  int count(Site::Kind kind, int line, std::vector<LineEdit> edits) {
    int instructions = 0;
    const Sites sites = build({.edits = std::move(edits), .adds_probes = true}).facts.sites.value();
    for (const Site& site : sites.all) {
      if (site.kind == kind && site.line == line) instructions += std::max(site.instructions, 1);
    }
    return instructions;
  }

  std::string machine_code(const PtxPass& pass) { return build(pass).entries.at("k").code->hash; }

  ScratchDirectory folder_;
  Fingerprints fingerprints_;
  ModuleCache cache_{folder_.path() / "cache", fingerprints_};
  std::unique_ptr<backend::Toolchain> toolchain_;
};

TEST_F(Cures, EachAssemblesOnEveryKindOfInstructionAndKeepsTheCountOfInstructions) {
  const std::string unchanged = machine_code({});
  const int instructions = count(Site::Kind::block, 12, {});
  for (int k = 0; k <= static_cast<int>(Cure::approximate); ++k) {
    SCOPED_TRACE(k);
    const std::vector<LineEdit> edits{{static_cast<Cure>(k)}};
    EXPECT_NE(machine_code({edits}), unchanged);
    EXPECT_EQ(count(Site::Kind::block, 12, edits), instructions);
  }
}

TEST_F(Cures, SurviveTheSecondAttemptThatRelocatableCodeNeeds) {
  write_file(folder_.path() / "k.cu",
             "__device__ int f(int* p); __global__ void k(int** p) { **p = f(*p); }");
  write_file(folder_.path() / "f.cu", "__device__ int f(int* p) { return *p; }");
  for (const bool is_control : {false, true}) {
    const Source both{.file = folder_.path() / "k.cu",
                      .linked = {folder_.path() / "f.cu"},
                      .pass = PtxPass{{{Cure::removed}}, is_control}};
    EXPECT_EQ(cache_.get({toolchain_.get(), both, {{"k"}}}).error, "");
  }
}

TEST_F(Cures, RewriteEveryKindOfExportedKernelAndNoOther) {
  write_file(folder_.path() / "k.cu", R"(
      template <int N> __global__ void __launch_bounds__(64, 2) k(int* p) { p[N] = N; }
      template __global__ void k<1>(int*); template __global__ void k<2>(int*);
      extern "C" __global__ void plain(int* p) { p[3] = 3; }
      namespace { namespace inner { __global__ void nested(int* p) { p[4] = 4; } } }
      __global__ void by_symbol(int* p) { p[5] = 5; }
      #define ALIAS aliased
      static __global__ void aliased(int* p) { p[6] = 6; }
      __global__ void __launch_bounds__(64) unused(int* p) { __shared__ int s; s = *p; p[7] = s; }
  )");
  const backend::Exports exports{{"k<1>", "plain", "inner::nested", "_Z9by_symbolPi", "ALIAS"}};
  for (const char* flag : {"-DBY_NAME", "-DGPUEXP_BY_ADDRESS"}) {
    const Source file{
        .file = folder_.path() / "k.cu", .flags = {flag}, .pass = PtxPass{.adds_probes = true}};
    const backend::Module module = cache_.get({toolchain_.get(), file, exports});
    ASSERT_EQ(module.entries.size(), 5) << module.error;
    std::multiset<int> lines;
    for (const Site& site : module.facts.sites.value().all) {
      if (site.kind == Site::Kind::store) lines.insert(site.line);
      EXPECT_TRUE(contains(std::array{2, 4, 5, 6, 8}, site.line)) << site.line;
    }
    EXPECT_EQ(lines, (std::multiset{2, 4, 5, 6, 8})) << flag;
  }
}

TEST_F(Cures, WithoutArithmeticAStoreStillWaitsForItsLoad) {
  const std::string ptx =
      ".address_size 64\n.entry k() {\nld.const.f32 %f4, [%rd1]; ld.global.f32 %f1, [%rd2];"
      "add.f32 %f2, %f1, 0f3F800000; fma.rn.f32 %f3, %f2, %f2, %f4;}";
  const std::string cured = backend::cuda::cure_ptx(ptx, {}, {{{Cure::no_arithmetic}}});
  EXPECT_TRUE(contains(cured, "mov.b32 %f2, %f1;") && contains(cured, "mov.b32 %f3, %f2;"))
      << cured;
  EXPECT_TRUE(contains(cured, "%whatif_t, %f4"));  // the constant is still loaded
}

TEST_F(Cures, ACoalescedLoopIsUnrolledAsFarAsItWas) {
  write_file(folder_.path() / "k.cu", R"(__global__ void k(const int (*rows)[4096], int* y, int n) {
      int sum = 0;
      for (int i = 0; i < n; ++i) sum += rows[threadIdx.x][i];
      y[threadIdx.x] = sum;
  })");
  LineEdit edit{Cure::coalesced, "k.cu", 3};
  for (unsigned k = 0; k < 4; ++k)
    edit.instructions["ld.global.u32 " + std::to_string(k)] = {16384, 32, true, 4 * k, 496};
  const auto bytes = [&](const PtxPass& pass) { return build(pass).entries["k"].code->code_bytes; };
  EXPECT_GT(bytes({{edit}}), bytes({}));
}

TEST(AddedCode, IsSharedUntilItsBaseChangesOrItsBlockEnds) {
  const LineEdit edit{Cure::no_bank_conflicts};
  const auto is_shared = [&](const std::string& between) {
    const std::string ptx = ".address_size 64\n.entry k() {\nld.shared.f32 %f1, [%r1];" + between +
                            "ld.shared.f32 %f2, [%r1+128];}";
    return contains(backend::cuda::cure_ptx(ptx, {}, {{edit}}), "%f2, [%whatif_value0+128]");
  };
  EXPECT_TRUE(is_shared("add.s32 %r2, %r1, 4; st.local.b32 [%r1], %r2;"));
  for (const char* between : {"add.s32 %r1, %r1, 4;", "$L1:\n", "@%p1 bra $L1;", "{ }"})
    EXPECT_FALSE(is_shared(between)) << between;
}

TEST(AConstantDivisor, ReachesTheRemainderThatIsMadeFromTheQuotient) {
  const std::string ptx =
      ".address_size 64\n.entry k() {\ndiv.u32 %r1, %r2, %r3; mul.lo.s32 %r4, %r1, %r3;}";
  const LineEdit edit{Cure::constant_divisor, "", 0, {{"div.u32 0", {.constant_bits = 16}}}};
  EXPECT_TRUE(contains(backend::cuda::cure_ptx(ptx, {}, {{edit}}), "mov.b32 %r3, 0x10"));
}

// Runs the instructions that divide by a constant, as a GPU would in type T.
template <class T>
T quotient_by_instructions(T dividend, T divisor) {
  using Wide = std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>;
  std::map<std::string, T> registers{{"n", dividend}};
  for (const std::string& step : backend::cuda::instructions_for(
           {8 * sizeof(T), std::is_signed_v<T>, std::make_unsigned_t<T>(divisor), "n", "q", "t"})) {
    const auto words = collect(split(replace_all(step, ",", ""), ' '),
                               [](std::string_view word) { return std::string(word); });
    const auto value = [&](const std::string& word) -> Wide {
      return is_digit(word[0]) ? static_cast<T>(std::stoull(word, nullptr, 0)) : registers.at(word);
    };
    const Wide a = value(words[2]), b = value(words[3]);
    registers[words[1]] = static_cast<T>(step.starts_with("mul.hi") ? a * b >> 8 * sizeof(T)
                                         : step.starts_with("shr")  ? a >> b
                                         : step.starts_with("add")  ? a + b
                                                                    : a - b);
  }
  return registers.at("q");
}

template <class T>
void expect_exact_quotients() {
  std::mt19937_64 random(1);
  constexpr T low = std::numeric_limits<T>::min(), high = std::numeric_limits<T>::max();
  std::vector<T> numbers{1, 2, 3, 7, 10, 16, 641, T(-2), T(-7), high, high - 1, low + 1, low, 0};
  for (int k = 0; k < 40; ++k) numbers.push_back(static_cast<T>(random()) >> k % 30);
  for (const T n : numbers) {
    for (const T d : numbers) {
      if (d == 0 || (n == low && d == T(-1))) continue;
      ASSERT_EQ(quotient_by_instructions(n, d), n / d) << n << " / " << d;
    }
  }
}

TEST(AConstantDivisor, GivesTheExactQuotientInEveryType) {
  expect_exact_quotients<std::int32_t>();
  expect_exact_quotients<std::uint32_t>();
  expect_exact_quotients<std::int64_t>();
  expect_exact_quotients<std::uint64_t>();
}

TEST(BankConflicts, AreCuredInEveryAccessOfARunThatPtxasMerges) {
  const std::string ptx =
      ".address_size 64\n.entry k() {\n.loc 1 7 1\nld.shared.f32 %f1, [%r1]; ld.shared.f32 %f2, "
      "[%r2];"
      "ld.shared.f32 %f3, [%r1+4]; ld.shared.f32 %f4, [%r1+16];\n}\n.file 1 \"k.cu\"\n";
  const backend::cuda::FindFile find_file = [](std::string_view name) {
    return backend::cuda::NamedFile{std::string(name)};
  };
  const backend::cuda::PtxEditor editor(ptx, find_file);
  const auto first =
      std::ranges::find(editor.statements(), "ld.shared.f32", &backend::cuda::Statement::word);
  const LineEdit edit{Cure::no_bank_conflicts, "k.cu", 7, {{editor.place_of(*first).name, {}}}};
  const std::string cured = backend::cuda::cure_ptx(ptx, find_file, {{edit}});
  EXPECT_FALSE(contains(cured, "%f1, [%r1]") || contains(cured, "%f3, [%r1+4]")) << cured;
  EXPECT_TRUE(contains(cured, "%f2, [%r2]") && contains(cured, "%f4, [%r1+16]")) << cured;
}

TEST_F(Cures, AnEditChangesOnlyItsOwnLineOfItsOwnFile) {
  const std::vector<LineEdit> elsewhere{{Cure::no_barrier, "k.cu", 11},
                                        {Cure::no_barrier, "other.cu", 10}};
  EXPECT_EQ(count(Site::Kind::barrier, 10, elsewhere), 1);
}

TEST_F(Cures, EachTakesItsKindOfInstructionFromItsLine) {
  using enum Site::Kind;
  for (const auto& [kind, line, edits] :
       std::vector<std::tuple<Site::Kind, int, std::vector<LineEdit>>>{
           {barrier, 10, {{Cure::no_barrier, "k.cu", 10}}},
           {divisor, 13, {{Cure::constant_divisor, "k.cu", 13}}},
           {atomic, 15, {{Cure::plain_store, "k.cu", 15}}},
           {division, 16, {{Cure::approximate, "k.cu", 16}}},
           {fp64, 18, {{Cure::in_float, "k.cu", 18}, {Cure::in_float, "k.cu", 17}}}}) {
    EXPECT_GT(count(kind, line, {}), 0) << line;
    EXPECT_EQ(count(kind, line, edits), 0) << line;
  }
  EXPECT_EQ(count(atomic, 15, {{Cure::plain_add, "k.cu", 15}}), 1);  // the maximum stays
  EXPECT_LT(4 * count(fp32, 16, {{Cure::approximate, "k.cu", 16}}), count(fp32, 16, {}));
}

}  // namespace
}  // namespace gpuexp::compile
