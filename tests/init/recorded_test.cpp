#include "init/recorded.h"

#include <gtest/gtest.h>

#include "support/files.h"
#include "support/hash.h"
#include "support/signature.h"

namespace gpuexp::init {
namespace {

using recording::Launched;
using recording::Memory;
using Floats = std::vector<float>;

constexpr auto source = R"(
__constant__ float gain, unused[2];
struct View { const float* data; int n; float scale; };
enum class Mode { plain, twice };
__global__ void plain(const float* x, float* y, int n) { y[0] = gain * x[0]; }
template <int Per> __global__ void other(float* out, const float* in, int count) { out[0] = in[0]; }
__global__ void adds(const float* x, float* y, int n) { y[0] += x[0] + unused[0]; }
__global__ void viewed(View view, float* y, Mode mode, float2 by) { y[0] = 1; }
__global__ void sampled(cudaTextureObject_t image) {}
__global__ void in_place(float* y, int n) { y[0] *= 2; }
__global__ void packed(const float2* pairs, float* y) { y[0] = pairs[0].x; }
typedef struct { const float* x, *absent; float* y; double step[2]; bool is_on; int size() const { return 1; } } Job;
__global__ void indirect(const Job* job) {}
__global__ void folds(float* x, float* y, int n) { x[0] += x[1]; y[0] = x[0]; }
__global__ void twice(float* y) { y[0] = 2; }
__global__ void twice(const float* x, float* y, int n) { y[0] = 2 * x[0]; }
template <class F> __global__ void for_each(F f) {}
)";

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

class Recorded : public testing::Test {
 protected:
  std::string keep(const Floats& values) {
    const std::string bytes(reinterpret_cast<const char*>(values.data()), 4 * values.size());
    write_file(recording.folder / hash_of(bytes), bytes);
    return hash_of(bytes);
  }

  Memory memory(std::uint64_t address, const Floats& before, const Floats& after) {
    return {address, 4 * std::ssize(before), keep(before), keep(after)};
  }

  // A kernel that takes x, y and 4, and turns y from `before` into `after`.
  Launched& add(const std::string& symbol, const Floats& before, const Floats& after) {
    return recording.launches.emplace_back(
        Launched{symbol,
                 {{2, 1, 1}, {2, 1, 1}},
                 {bytes_of(x_at), bytes_of(y_at), bytes_of(4)},
                 {memory(x_at, x, x), memory(y_at, before, after)}});
  }

  std::string written() {
    write_file(scratch.path() / "k.cu", source);
    return RecordedProgram({{scratch.path() / "k.cu"}}).write(recording, data).text;
  }

  void expect_lines(std::initializer_list<std::string> parts) {
    const std::string text = written();
    for (const std::string& part : parts)
      EXPECT_NE(text.find(part), std::string::npos) << part << '\n' << text;
  }

  static constexpr std::uint64_t x_at = 0x7f00'0000'1000;
  static constexpr std::uint64_t y_at = 0x7f00'0000'2000;
  const Floats x{3, 1, 4, 1};
  const Floats y{6, 2, 8, 2};
  const Floats zeros{0, 0, 0, 0};
  ScratchDirectory scratch;
  fs::path data = scratch.path() / "data";
  recording::Recording recording{scratch.path() / "recording"};
};

TEST_F(Recorded, KernelsWithTheSameInputsAndOutputsAreVariants) {
  add("_Z5plainPKfPfi", zeros, y).variables = {{"gain", memory(8, {2}, {2})},
                                               {"unused", memory(16, {5, 6}, {5, 6})}};
  Launched& other = add("_Z5otherILi2EEvPfPKfi", y, {6, 2, 8.0001F, 2});
  std::swap(other.arguments[0], other.arguments[1]);
  other.launch.grid = {1, 1, 1};
  recording.counts = {{"_Z5plainPKfPfi", 100}, {"_Z5otherILi2EEvPfPKfi", 1}};
  expect_lines(
      {"params: {n: 4, block: 2}\n", "  x: {type: float, size: n, init: {file: ",
       "  y: {type: float, size: n}\n", "symbols:\n  gain: 2\ncheck:", "y-after.npy",
       "launch: {threads: n, block: block}\nargs: [x, y, n]\n", "launched 100 times",
       "  other: {kernel: \"other<2>\", launch: {grid: 1, block: block}, args: [y, x, n]}"});
  EXPECT_EQ(fs::file_size(data / "x.npy"), 128U + 16);
}

TEST_F(Recorded, OtherOutputsMakeAnotherExperiment) {
  add("_Z5plainPKfPfi", zeros, y);
  add("_Z4addsPKfPfi", y, {9, 3, 12, 3});
  expect_lines(
      {"  - name: plain\n", "  - name: adds\n", "y: {type: float, size: n, init: {file: "});
}

TEST_F(Recorded, RivalsMayWorkInPlaceOrOnAnotherLayout) {
  add("_Z5plainPKfPfi", zeros, y);
  const Floats pairs{3, 0, 1, 0, 4, 0, 1, 0};
  Launched& packed = add("_Z6packedPK6float2Pf", zeros, y);
  packed.arguments.pop_back();
  packed.buffers[0] = memory(x_at, pairs, pairs);
  Launched& in_place = add("_Z8in_placePfi", x, y);
  in_place.arguments.erase(in_place.arguments.begin());
  expect_lines({"  pairs: {type: float, size: 8, init: {file: ", "x.npy}}\n  pairs",
                "packed: {kernel: packed, args: [pairs, y]}",
                "in_place: {kernel: in_place, args: [y, n]}"});
}

TEST_F(Recorded, AReductionMayUseItsInputAsScratchSpaceButALaterStepIsNoRival) {
  const Floats input{3, 1, 4, 1, 5, 9, 2, 6}, folded{4, 1, 5, 1, 14, 9, 8, 6};
  const auto add_folds = [&](const Floats& before) {
    add("_Z5foldsPfS_i", before, y).buffers[0] = memory(x_at, input, folded);
  };
  for (const bool folds_first : {true, false}) {
    recording.launches.clear();
    if (folds_first) add_folds(zeros);
    add("_Z5plainPKfPfi", folds_first ? y : zeros, y).buffers[0] = memory(x_at, input, input);
    if (!folds_first) add_folds(zeros);
    expect_lines({"\n  x: skip ", "\n  folds: folds", "\n  plain: plain"});
  }
  recording.launches.pop_back();
  add_folds(y);
  expect_lines({"  - name: folds\n"});
}

TEST_F(Recorded, ASecondOutputThatDiffersIsNoScratchSpace) {
  const Floats no_counts(8), counts{1, 2, 3, 5, 8, 13, 21, 34};
  for (const auto& [before, after] : {std::pair(no_counts, counts), {x, Floats{9, 9, 9, 2}}}) {
    recording.launches.clear();
    add("_Z5foldsPfS_i", zeros, y).buffers[0] = memory(x_at, before, after);
    add("_Z5plainPKfPfi", zeros, y).buffers[0] = memory(x_at, before, before);
    expect_lines({"  - name: folds\n", "  - name: plain\n"});
  }
}

TEST_F(Recorded, AnOutputThatHeldSomeOfItsAnswerTakesTheStartThatItIsGiven) {
  add("_Z5plainPKfPfi", zeros, {6, 0, 0, 0});
  add("_Z4addsPKfPfi", zeros, {7, 0, 0, 0});
  expect_lines({"y: {type: float, size: n, init: 0}"});
  const auto found =
      RecordedProgram({{scratch.path() / "k.cu"}}).write(recording, data).head_starts;
  ASSERT_EQ(found.size(), 1);  // `adds` reads its output
  EXPECT_EQ(found[0].memory, &recording.launches[0].buffers[1]);
  recording.starts[found[0].memory] = keep({9, 9, 9, 9});
  expect_lines({"y: {type: float, size: n}"});
}

TEST_F(Recorded, AnOverloadIsNamedByItsSymbol) {
  add("_Z5twicePKfPfi", zeros, y);
  expect_lines({"twice: _Z5twicePKfPfi"});
}

TEST_F(Recorded, AKernelThatCopiesTheAnswerIsNoRival) {
  add("_Z5plainPKfPfi", zeros, y);
  add("_Z4addsPKfPfi", zeros, y).buffers[0] = memory(x_at, y, y);
  expect_lines({"defaults:\n  source: ", "  - name: plain\n", "  - name: adds\n"});
}

TEST_F(Recorded, OutputsThatNearlyAgreeAreComparedAndThoseThatHardlyMoveAreNot) {
  Floats start(64, 100), answer(64, 200);
  answer[0] = 1;
  Floats faulty = answer;
  faulty[63] = 7;
  add("_Z5plainPKfPfi", start, answer);
  add("_Z4addsPKfPfi", start, faulty);
  expect_lines({"  adds: adds  ", "its output differed a little"});

  recording.launches.clear();
  add("_Z5plainPKfPfi", start, Floats(64, 100.5));
  add("_Z4addsPKfPfi", start, Floats(64, 99.9));
  expect_lines({"  - name: adds\n"});
}

TEST_F(Recorded, AStructInDeviceMemoryIsWrittenWithItsOwnFields) {
  constexpr std::uint64_t job_at = 0x7f00'0000'3000;
  const std::string job = bytes_of(x_at) + bytes_of(0UL) + bytes_of(y_at) + bytes_of(0.01) +
                          bytes_of(2.5) + bytes_of(1UL);
  write_file(recording.folder / "job", job);
  Launched& launched = add("_Z8indirectPK3Job", zeros, y);
  launched.arguments = {bytes_of(job_at)};
  launched.buffers.push_back({job_at, std::ssize(job), "job", "job", /*holds_addresses=*/true});
  expect_lines({"args: [{pointer_to: [x, null, y, {double: 0.01}, {double: 2.5}, {uint8: 1}]}]"});
}

TEST_F(Recorded, AKernelWithALambdaIsNamedByItsSymbol) {
  add("_Z8for_eachIZ3runPfEUliE_EvT_", zeros, y).arguments = {bytes_of(y_at)};
  expect_lines({"args: [[f]]", "for_each: _Z8for_eachIZ3runPfEUliE_EvT_",
                "# for_each<run(float*)::{lambda(int)#1}>"});
}

TEST_F(Recorded, AKernelMayBeInALibrarysHeaderAndBehindAMacro) {
  const Program program{{scratch.path() / "k.cpp"}, {scratch.path() / "lib"}};
  write_file(program.files[0], "#include <launch.h>\nint main() {}");
  write_file(scratch.path() / "lib/launch.h",
             "#ifdef __CUDACC__\n#define KERNEL static __global__\n#else\n#define KERNEL\n#endif\n"
             "template <class F> KERNEL\nvoid apply(F f) { f(); }");
  EXPECT_EQ(RecordedProgram(program).request().kernels, std::vector<std::string>{"apply"});
}

TEST_F(Recorded, OnlyAnEditToHostCodeChangesItsHash) {
  const Program program{{scratch.path() / "k.cu"}, {scratch.path() / "lib"}};
  const auto hash_with = [&](const std::string& in_kernel, const std::string& in_header) {
    write_file(program.files[0], "#include <sizes.h>\n__global__ void k() {" + in_kernel + "}");
    write_file(scratch.path() / "lib/sizes.h", in_header);
    return hash_of_host_code(program);
  };
  const std::string first = hash_with("a;", "int block = 1;");
  EXPECT_EQ(hash_with("b;", "int block = 1; // the same"), first);
  EXPECT_NE(hash_with("a;", "int block = 2;"), first);
}

TEST_F(Recorded, AKernelThatAddsGetsTheClearedBufferThatItHad) {
  add("_Z5plainPKfPfi", {9, 8, 7, 5}, y);
  add("_Z4addsPKfPfi", zeros, y);
  expect_lines({"y: {type: float, size: n, init: 0}", "  adds: adds\n"});
}

TEST_F(Recorded, StructsEnumsAndVectorsKeepTheirBytes) {
  add("_Z6viewed4ViewPf4Mode6float2", zeros, {1, 0, 0, 0}).arguments = {
      bytes_of(x_at + 8) + bytes_of(3) + bytes_of(0.1F), bytes_of(y_at), bytes_of(1),
      bytes_of(1.5F) + bytes_of(-2.0F)};
  expect_lines({"args: [[data + 2, {int: 3}, {float: 0.1}], y, mode, [1.5, -2]]",
                "y: {type: float, size: 4, init: 0}"});
}

TEST_F(Recorded, WhatCannotBeWrittenIsAGapWithItsReason) {
  add("_Z5plainPKfPfi", zeros, y).buffers[1].holds_addresses = true;
  add("_Z7sampledy", zeros, y).arguments = {bytes_of(std::uint64_t{1})};
  add("_Z4addsPKfPfi", zeros, y).gap = "the limit was reached";
  recording.counts = {{"gemm_of_a_library", 1}};
  expect_lines({"# Gap: plain is left out: 'y' holds pointers, and the kernel changes it",
                "# Gap: sampled is left out: 'image' is a cudaTextureObject_t",
                "# Gap: adds is left out: the limit was reached",
                "# Gap: the sources do not define gemm_of_a_library"});
}

TEST_F(Recorded, NoFileIsOverwritten) {
  add("_Z5plainPKfPfi", zeros, y);
  write_file(data / "x.npy", "mine");
  expect_lines({"x-2.npy"});
  expect_lines({"x-2.npy"});  // which is the same, and is used again
  EXPECT_EQ(read_file(data / "x.npy"), "mine");
}

TEST(Signature, SplitsASymbol) {
  const Signature nested("_ZN2ns4copyISt4pairIifELj16EEEvPKT_PA8_f");
  EXPECT_EQ(nested.name, "ns::copy<std::pair<int, float>, 16u>");
  EXPECT_EQ(nested.parameters,
            (std::vector<std::string>{"std::pair<int, float> const*", "float (*) [8]"}));
  EXPECT_EQ(Signature("_Z4nonev").parameters, std::vector<std::string>());
  EXPECT_EQ(Signature("in_c").parameters, std::nullopt);
}

}  // namespace
}  // namespace gpuexp::init
