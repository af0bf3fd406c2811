// What one point holds.
#include <fmt/core.h>

#include <set>

#include "plan/calls.h"
#include "plan/planning.h"
#include "plan/print.h"

namespace gpuexp::plan {
namespace {

std::string printed(const Plan& plan, const fs::path& file) {
  {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> out(std::fopen(file.c_str(), "w"),
                                                              std::fclose);
    refusal([&] { print(plan, out.get()); });
  }
  return read_file(file);
}

TEST_F(Planning, PrintsLaunchesArgumentsAndMemory) {
  const std::string text = R"(
question: Which?
params: {n: 1000}
buffers:
  in: {type: float, size: n, init: rand()}
  out: {type: half, size: 24}
launch: {threads: [n, 3], block: [256, 2]}
args: [in + n / 2, null, [out, {int: n}], 0.5]
reference: {cpu: right}
variants:
  two:
    launch: {shared: 4 * n}
    steps: [first, {kernel: second, launch: {grid: 7, cooperative: yes}, args: []}]
  wide: {kernel: k, launch: {block: 2048}, defines: {A: 1}, args: [out]}
)";
  EXPECT_EQ(printed(plan(text), folder_.path() / "out"), R"(e: Which?

  n = 1000
    memory     in float[1000], out half[24]; 11.8 KiB with copies
    reference  right(in + 500, null, [out, 1000], 0.5)  on the CPU
    two        first(in + 500, null, [out, 1000], 0.5)  grid 4x2x1, block 256x2x1, shared 4000 B
               second()  grid 7x1x1, block 256x2x1, shared 4000 B, cooperative
    wide       k(out)  grid 1x3x1, block 2048x1x1, A=1
               skipped: a block of 2048x1x1 is over the device's limit of 1024 threads; use a smaller `block`

1 point, 2 rows (1 skipped); at most 11.8 KiB of memory on NVIDIA H100 80GB HBM3
)");
  EXPECT_EQ(printed(plan("params: {n: [1, 0]}\nbytes: 1 / n"), folder_.path() / "out"), "");
}

TEST_F(Planning, WorksOutTemplateArguments) {
  const std::vector<Case> cases{
      {"k<T,n/32>", "k<float, 2>"},
      {"ns::k<U, L, H>", "ns::k<unsigned char, int64_t, __half>"},
      {"k<Op<T>, const T*, true>", "k<Op<float>, const float*, true>"},
      {"k<TILE * n, WARP_SIZE, Other::n>", "k<TILE * 64, WARP_SIZE, Other::n>"},
      {"k<2^3, 1 << 4, sizeof(T), sizeof(Mine), 4u>", "k<8, 16, 4, sizeof(Mine), 4u>"},
      {"k<bfloat16, long, Half>", "k<__nv_bfloat16, long, Half>"},
      {"which<n>", "fast<64>"},
      {"n", "n"}};
  for (const Case& c : cases) {
    const Point p = point(
        "params: {n: 64, T: float32, U: uint8, L: int64_t, H: half, which: fast}\n"
        "variants:\n  a: " +
        c.given);
    EXPECT_EQ(p.variants[0].calls[0].function, c.expected);
  }
}

TEST_F(Planning, OnlyDefinesReachTheCompiler) {
  const Point p = point(R"(
params: {n: 64, T: uint32}
defines: {A: 1, B: log2(n), C: 2.0, D: 0.5f, E: T}
variants: {a: {kernel: k, defines: {A: n}, flags: [-DB=7]}})");
  using Defines = decltype(Source::defines);
  EXPECT_EQ(p.variants[0].calls[0].source.defines,
            (Defines{{"C", "2.0"}, {"D", "0.5f"}, {"E", "unsigned int"}, {"B", "7"}, {"A", "64"}}));
}

TEST_F(Planning, AMacroIsLeftOutWhereItsParameterIs) {
  const Point p =
      point("defines: {TILE: tile}\nvariants: {a: k, b: {kernel: k, params: {tile: 4}}}");
  EXPECT_TRUE(p.variants[0].calls[0].source.defines.empty());
  EXPECT_EQ(p.variants[1].calls[0].source.defines.at(0).second, "4");
}

TEST_F(Planning, FillsInEachRule) {
  const std::vector<Case> cases{{"float|{}", "0 0.0001 - 0 0"},
                                {"double|{}", "0 1e-10 - 0 0"},
                                {"bfloat16|{}", "0 0.01 - 0 0"},
                                {"int|{}", "0 0 0 0 0"},
                                {"int|{rtol: 0.5}", "0 0.5 0 0 0"},
                                {"float|Exact", "0 0 0 0 0"},
                                {"float|{atol: 2, nan: ok}", "0 0.0001 2 1 0"},
                                {"float|{equals: i, exact: true}", "0 0 0 0 1"},
                                {"int8|{as: sum, equals: 1e6}", "1 0 0 0 1"},
                                {"int|{as: sorted}", "2 0 0 0 0"},
                                {"int|skip", "3 0 0 0 0"}};
  for (const Case& c : cases) {
    const auto parts = split(c.given, '|');
    const Rule rule = point(fmt::format("buffers: {{a: {{type: {}, size: 9}}}}\ncheck: {{a: {}}}",
                                        parts[0], parts[1]))
                          .variants[0]
                          .rules[0];
    EXPECT_EQ(
        fmt::format("{} {} {} {:d} {:d}", static_cast<int>(rule.as), rule.rtol,
                    rule.atol ? to_string(*rule.atol) : "-", rule.nan_ok, rule.answer.has_value()),
        c.expected)
        << c.given;
  }
}

TEST_F(Planning, CountsTheCopiesInItsMemory) {
  const std::string buffers =
      "buffers: {a: {type: int, size: 1, init: 0}, b: {type: int, size: 100}}\n";
  EXPECT_EQ(memory_needed_bytes(point(buffers)), 3 * 4 + 2 * 400);
  EXPECT_EQ(memory_needed_bytes(point(buffers + "setup: [s]")), 3 * 4 + 3 * 400);
  EXPECT_EQ(memory_needed_bytes(point(buffers + "check: {b: skip}")), 3 * 4 + 400);
  EXPECT_EQ(memory_needed_bytes(point(buffers + "variants: {a: {kernel: k, check: skip}, b: k}")),
            812);
  EXPECT_EQ(memory_needed_bytes(point("buffers: {a: {type: double, size: 2^62}}")), INT64_MAX);
}

TEST_F(Planning, SkipsWhatIsTooBigForTheDevice) {
  device_.traits = {.wants_smoke_sizes = true};
  const std::vector<Case> cases{
      {"launch: {block: [32, 32], shared: 227 * 1024, grid: 2^31 - 1}", ""},
      {"launch: {block: [1, 1, 65]}",
       "a block of 1x1x65 is over the device's limit of 1024x1024x64; put the largest extent of "
       "`block` first, in x"},
      {"launch: {grid: [1, 65536]}",
       "a grid of 1x65536x1 is over the device's limit of 2147483647x65535x65535; put the largest "
       "extent first, in x, or launch fewer blocks (`grid` counts blocks, and `threads` threads)"},
      {"launch: {shared: 2^20}",
       "1048576 bytes of shared memory are over the device's limit of 232448; lower `shared`, "
       "which is bytes for each block"},
      {"buffers: {a: {type: int, size: 2^33, init: i}}",
       "the buffers and their copies need 96 GiB, over the device's limit of 79 GiB of memory; "
       "give the CPU smaller parameters, as in `smoke: {PARAMETER: 4096}`"},
      {"setup: {host: f}", "needs a GPU: f is a host function, in `setup`"},
      {"variants: {a: {host: f}}", "needs a GPU: f is a host function"}};
  for (const Case& c : cases) EXPECT_EQ(point(c.given).variants[0].skipped, c.expected);
}

TEST_F(Planning, RefusesAValueThatCannotBeUsed) {
  expect_refused({
      {"launch: {block: 0}", "1:17: a block must be at least 1, not 0"},
      {"params: {n: 5}\nlaunch: {grid: n / 32}",
       "2:16: 'n / 32' is 0 (n = 5), but a grid must be at least 1; `/` rounds down, so write "
       "ceil(n / 32)"},
      {"buffers: {a: {type: int, size: 2.5}}",
       "1:32: '2.5' gives a fraction where a whole number is needed; round it with floor() or "
       "ceil()"},
      {"buffers: {a: {type: int, size: 4, init: rand()}}",
       "1:41: 'rand()' gives a fraction where a whole number is needed, at i = 0 of 'a' (int32); "
       "scale it and round it, as in floor(100 * rand())"},
      {"buffers: {a: {type: uint8, size: 257, init: i}}",
       "1:45: 'i' gives a value that does not fit the type, at i = 256 of 'a' (uint8); it is 256, "
       "so use another type, or to wrap it around as C does, write (i) & 0xff"},
      {"buffers: {a: {type: int, size: 4}}\ncheck: {a: {equals: \"a[i]\"}}",
       "2:22: 'a' has no starting contents to read; give it an `init`, as in `init: rand()`, or "
       "read an input buffer instead"},
      {"buffers: {a: {type: int, size: 4}}\nargs: [a + 5]",
       "2:8: 'a + 5' points outside 'a'; its offset is 5, and must be from 0 to 4: offsets count "
       "elements, not bytes"},
      {"buffers: {a: {type: int, size: 4}}\nargs: [2 + a, a * 2]",
       "2:15: 'a' is a pointer, not a number; `args` can only offset it, as in `a + 4`, so use a "
       "parameter for its length"},
      {"buffers: {a: {type: float*, size: 4}}",
       "1:21: unknown type 'float*'; did you mean 'float'?"},
      {"args: [{uint8: 256}]", "1:16: '256' does not fit uint8; change the value or the type"},
      {"params: {m: hot}\ncache: m",
       "2:8: unknown cache state 'hot'; expected one of: cold, warm, loop"},
      {"params: {a: b}\nbytes: a",
       "2:8: expected a number, but 'a' is the word 'b'; give 'a' a number, since 'b' is not a "
       "parameter here, and the source's macros are not visible"},
      {"margin: 5", "1:9: `margin` must be under 100%; write it like 2% or 0.02"},
      {"timeout: 0",
       "1:10: `timeout` must be more than 0 seconds, not 0; it cannot be turned off, so give a "
       "long one, such as 3600"},
      {"repetitions: many", "1:14: `repetitions` is a number or `auto`, not 'many'"},
  });
}

TEST_F(Planning, ShowReadsItsAggregatesFromBufferZero) {
  const Show show =
      point(
          "params: {hops: 4}\nbuffers: {a: {type: int, size: 1}, b: {type: int, size: 1}}\n"
          "show: {spread: (max(b) - min(a)) / hops}")
          .shows.at(0);
  EXPECT_EQ(show.aggregates.at(0).of, Show::Aggregate::Of::max);
  EXPECT_EQ(show.aggregates.at(0).buffer, 1U);
  std::array<double, 2> figures{11, 1};
  const expr::View view{figures.data(), ElementType::float64, 2};
  expr::Fault fault = expr::Fault::none;
  const auto& code = show.program.code;
  EXPECT_EQ(evaluate({code.data(), static_cast<int>(code.size()), 0, &view}, 0, fault).real, 2.5);
}

std::string npy(char version, const std::string& descr, const std::string& rest, int data_bytes) {
  const std::string header = "{'descr': '" + descr + "', 'fortran_order': " + rest + ", }\n";
  return std::string("\x93NUMPY") + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + std::string(data_bytes, 'x');
}

TEST_F(Planning, TakesTypeAndSizeFromADataFile) {
  for (const char version : {'\1', '\2', '\3'}) {
    const std::string bytes = npy(version, "<f2", "False, 'shape': (2, 3)", 12);
    write_file(folder_.path() / "a.npy", bytes);
    const Buffer buffer = point("params: {f: a.npy}\nbuffers: {a: {init: {file: f}}}").buffers[0];
    EXPECT_EQ(buffer.type, ElementType::half);
    EXPECT_EQ(buffer.size, 6);
    EXPECT_EQ(std::get<DataFile>(*buffer.init).layout.offset_bytes, std::ssize(bytes) - 12);
  }
  write_file(folder_.path() / "a.bin", "123456");
  EXPECT_EQ(point("buffers: {a: {type: short, init: {file: a.bin}}}").buffers[0].size, 3);
  EXPECT_EQ(refused("buffers: {a: {type: int, init: {file: a.bin}}}"),
            "1:39: 'a.bin' has 6 bytes, which is no whole number of int32 elements; give 'a' the "
            "`type` that the file was written in, or write it again");
}

TEST_F(Planning, SkipsOnlyLaunchersOnADriverBefore124) {
  DeviceInfo device = h100();
  device.driver = "CUDA 12.3";
  const std::vector<Call> kernel(1), launcher{{.kind = CallKind::host}};
  EXPECT_EQ(exceeded_limit(kernel, device), "");
  EXPECT_NE(exceeded_limit(launcher, device).find("CUDA 12.4 or newer"), std::string::npos);
  device.driver = "CUDA 12.10";
  EXPECT_EQ(exceeded_limit(launcher, device), "");
}

TEST_F(Planning, SaysHowToFixADataFile) {
  const std::string four = "False, 'shape': (4,)";
  const std::string unusable = "cannot use 'a.npy': ";
  const std::vector<Case> cases{
      {npy(1, "<f4", "False, 'shape': ()", 4),
       "'a.npy' has 1 elements of float, but 'a' has 4; a file fixes its buffer's size, so make "
       "the two agree, or to try another size, give `init` an expression such as randn(), and "
       "check with a `reference`"},
      {npy(1, "<V1", four, 4),
       "'a.npy' holds fp8 numbers, without saying of which kind; save them as floats, with "
       "a.astype('f4'), or for a kernel that takes fp8, give `type: fp8_e4m3` or "
       "`fp8_e5m2`"},
      {npy(1, "|O", four, 16),
       unusable + "its elements are not plain integers or floats, but Python objects, as when a "
                  "dict or rows of unequal length are saved; save one array of numbers alone"},
      {npy(1, "<f4", four, 15),
       unusable + "its header promises 16 bytes of data, but it has 15; save it again"},
      {npy(1, "<f4", four, 0).substr(0, 30),
       unusable + "its .npy header is damaged or cut short; save it again with numpy.save"},
      {"1234", unusable + "it is not a .npy file; save it with numpy.save, or if it holds raw "
                          "elements, rename it to end in .bin"}};
  for (const Case& c : cases) {
    write_file(folder_.path() / "a.npy", c.given);
    EXPECT_EQ(refused("buffers: {a: {type: float, size: 4, init: {file: a.npy}}}"),
              "1:50: " + c.expected);
  }
}

}  // namespace
}  // namespace gpuexp::plan
