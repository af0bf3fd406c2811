#include <gtest/gtest.h>

#include "config/function.h"
#include "config/load.h"
#include "config/refusal.h"
#include "support/files.h"
#include "support/text.h"

namespace gpuexp::config {
namespace {

class Loading : public testing::Test {
 protected:
  Loading() { write_file(folder_.path() / "k.cu", ""); }

  std::vector<Experiment> load(const std::string& text) const {
    return load_text(text, folder_.path() / "e.yaml");
  }

  // Loads each case followed by `rest`. The expected message starts with the line and column.
  void expect_refused(const std::vector<Case>& cases, const std::string& rest = "") const {
    const std::string file = folder_.path() / "e.yaml:";
    for (const Case& c : cases) {
      EXPECT_EQ(replace_all(refusal([&] { load(c.given + rest); }), file, ""), c.expected)
          << c.given.substr(0, 100);
    }
  }

  const std::string runnable_ = "\nsource: k.cu\nlaunch: {grid: 1, block: 32}\nvariants: [k, l]\n";
  ScratchDirectory folder_;
};

TEST_F(Loading, ShowsTheSpellingsThatWork) {
  const std::string spellings =
      "write a number like 1000000, 1_000_000, 1e6, 2^20, 16 * 2^20 or 0.5";
  const std::string commas = "a number has no commas; " + spellings + ", and a list like ";
  expect_refused(
      {
          {"params:\n  n: 16M", "2:6: '16M' is not a number; " + spellings},
          {"params:\n  n: 1 000", "2:8: expected an operator, not '000'; " + spellings},
          {"params:\n  n: 1,000,000", "2:7: " + commas + "[1000, 2000]"},
          {"params:\n  n: [1,000, 2,000]", "2:7: " + commas + "[1000, 2000]"},
          {"params:\n  n: [16,384, 65,536]", "2:15: " + commas + "[1000, 2000]"},
          {"params: {n: 1,000}", "1:13: " + commas + "[1000, 2000]"},
          {"params:\n  alpha: 0,5", "2:11: " + commas + "[0, 5]"},
          {"params:\n  block: 32, 8", "2:12: a list needs brackets: [32, 8]"},
          {"params: {block: 32, 8}", "1:17: a list needs brackets: [32, 8]"},
          {"params:\n  block: [128,256,512]", "accepted"},
          {"params:\n  block: [8,16, 32,64]", "accepted"},
          {"params:\n  block: [128,256, 512,1024]", "accepted"},
      },
      runnable_);
}

TEST_F(Loading, ShowsTheQuotedFormOfWhatYamlMisreads) {
  const std::string split = "inside brackets, YAML split this at the comma; quote it: ";
  const std::string special =
      "YAML gives '?', ':', '!' and brackets a meaning of its own; quote this: ";
  expect_refused({
      {"buffers: {a: {size: min(n, 64), type: int}}", "1:21: " + split + "\"min(n, 64)\""},
      {"variants: [k<a, b, c>, l]", "1:12: " + split + "\"k<a, b, c>\""},
      {"args: [a < b, min(a, b)]", "1:15: " + split + "\"min(a, b)\""},
      {"claims: [{says: Well, no.}]",
       "1:23: 'no.' has no value; give it one after a colon, or if YAML split one value at the "
       "comma, quote it: \"Well, no.\""},
      {"bytes: n < 2 ? 1 : 0", "1:8: " + special + "\"n < 2 ? 1 : 0\""},
      {"args: [n < 2 ? 1 : 0]", "1:8: " + special + "\"n < 2 ? 1 : 0\""},
      {"check: {a: {equals: a[i], rtol: 0}}", "1:21: " + special + "\"a[i]\""},
      {"where: ! n", "1:8: YAML takes a leading '!' for a tag; quote it: \"! n\""},
      {"question: \"Why\nname: a\n", "1:11: this quote is never closed; add the closing one"},
      {"params: {n:5}", "1:10: YAML needs a space after the colon: n: 5"},
      {"params:\n  n:5", "2:3: YAML needs a space after the colon: n: 5"},
      {"reference:\n  kernel:k" + runnable_, "2:3: YAML needs a space after the colon: kernel: k"},
      {"check:\n  y:exact" + runnable_, "2:3: YAML needs a space after the colon: y: exact"},
      {"warmup:3\nseed: 1", "1:1: YAML needs a space after the colon: warmup: 3"},
  });
}

TEST_F(Loading, RefusesAFileThatIsBadlySaved) {
  expect_refused({
      {"", "1:1: the file is empty; `gpuexp init FILE.cu` prints an experiment to start from"},
      {"seed: 1\nname: caf\xE9",
       "2:10: the file is not UTF-8 text: it has the byte 0xE9 here; save it as UTF-8"},
      {"params:\n\tn: 1", "2:1: YAML does not allow a tab as indentation; use spaces"},
      {"seed: 1\n---\nseed: 2",
       "3:1: a second YAML document starts here; list the experiments under one `experiments` key, "
       "each starting `- name: NAME`, or use a file for each"},
      {"```yaml\nseed: 1", "1:1: this is a Markdown fence; remove its line, and the other fence's"},
      {"seed:\u00A01\nname: a", "1:1: the colon is followed by a no-break space; type a plain one"},
      {"defaults:\n  seed:\u00A01\nexperiments: [{name: a}]",
       "2:3: the colon is followed by a no-break space; type a plain one"},
      {",", "1:1: unexpected text; remove it"},
  });
}

TEST_F(Loading, NamesTheLimitThatIsPassed) {
  std::string bomb = "a0: &a0 x\n";
  for (int k = 1; k <= 9; ++k) {
    const std::string name = 'a' + std::to_string(k);
    const std::string before = "*a" + std::to_string(k - 1);
    bomb += join({name, ": &", name, " [", repeated(before + ", ", 8), before, "]\n"}, "");
  }
  const std::string split =
      "; split it, or write a long list as a range, like {from: 1, to: 100, step: 1}";
  const std::string expanded = " once aliases and defaults are expanded" + split;
  const std::string nesting =
      "nesting is over the limit of 64 levels; flatten it, as in [1, 2, 3] for [[[1], 2], 3], and "
      "close every bracket";
  const auto nested = [](int depth, const char* inner) {
    return repeated("[", depth) + inner + repeated("]", depth);
  };
  expect_refused({
      {runnable_ + repeated("#", (1 << 20) - static_cast<int>(runnable_.size())), "accepted"},
      {repeated("#", (1 << 20) + 1),
       "1:1: the file is over the limit of 1 MiB; keep a buffer's data in a file, as in `init: "
       "{file: x.npy}`, and write a long sweep as a range, like {from: 1, to: 100, step: 1}"},
      {"args: " + nested(63, "1") + runnable_, "accepted"},
      {"args: " + nested(64, "1"), "1:70: " + nesting},
      {"a: &a " + nested(40, "1") + "\nb: " + nested(40, "*a"), "2:44: " + nesting},
      {repeated("[", 1'000'000), "1:10001: " + nesting},
      {"a: &a [*a]",
       "1:8: this alias contains itself: it is inside the value that its anchor marks; unindent "
       "the entry that uses it, to line up with the one that has the '&'"},
      {bomb, "7:10: the file is over the limit of 100,000 nodes" + expanded},
      {"a: &a " + repeated("x", 900'000) + "\nb: [*a, *a]",
       "2:9: the file is over the limit of 2 MiB of text" + expanded},
  });
}

TEST_F(Loading, SuggestsTheNearestName) {
  expect_refused(
      {
          {"repetition: 5",
           "1:1: unknown key 'repetition' in an experiment; did you mean 'repetitions'?"},
          {"cache: cool", "1:8: unknown cache state 'cool'; did you mean 'cold'?"},
          {"buffers: {a: {type: flaot, size: 1}}",
           "1:21: unknown type 'flaot'; did you mean 'float'?"},
          {"params: {rows: 1}\nbytes: 4 * row", "2:12: unknown name 'row'; did you mean 'rows'?"},
          {"params: {rows: 1}\nsmoke: {row: 2}",
           "2:9: unknown parameter 'row' in `smoke`; did you mean 'rows'?"},
          {"baseline: kk", "1:11: unknown variant 'kk'; did you mean 'k'?"},
          {"buffers: {out: {type: int, size: 1}}\ncheck: {uot: skip}",
           "2:9: unknown buffer 'uot' in `check`; did you mean 'out'?"},
          {"claims: [{says: A, variant: l, is: fast}]",
           "1:36: unknown relation 'fast'; did you mean 'faster'?"},
          {"reference: {kernel: k, source: kk.cu}",
           "1:32: there is no file 'kk.cu'; did you mean 'k.cu'?"},
      },
      runnable_);
}

TEST_F(Loading, RefusesWhatIsMissingOrGivenTwice) {
  expect_refused(
      {
          {"seed: 1\nseed: 2",
           "2:1: duplicate key 'seed': it is given twice, first on line 1; remove one"},
          {"seed: 1\nSeed: 2",
           "2:1: duplicate key 'Seed': it is given twice, first on line 1; remove one"},
          {"seed:",
           "1:1: 'seed' has no value; write `seed: VALUE`, with a space after the colon, or remove "
           "it"},
          {"params: {n: []}", "1:13: 'n' has an empty list; give it a value"},
          {"params: {n: {from: 1, to: 2}}",
           "1:13: a range needs `step` or `times`; add one, as in `step: 1` or `times: 2`"},
          {"params: {n: {start: 1, stop: 4}}",
           "1:13: a range's ends are `from` and `to`, as in {from: 1, to: 100, step: 1}, which "
           "includes 100; to declare parameters of these names, put the map in [ ]"},
          {"params: {s: [{a: 1, b: 2}, {a: 2}]}",
           "1:28: each map in this list must set the same names as the first: a, b"},
          {"params: {a: 1, s: [{a: 1}]}",
           "1:16: 'a' already names a parameter; set it in only one place"},
          {"buffers: {a: {type: int}}",
           "1:14: the buffer 'a' needs `size`; add it, as in {type: float, size: n, init: "
           "randn()}"},
          {"reference: {kernel: k, launch: 128}",
           "1:32: found a single value, but expected a launch, as in {threads: n, block: 256}"},
          {"reference: {kernel: k, cpu: f}",
           "1:24: a reference takes `kernel` or `cpu`, not both; remove one"},
          {"setup: {kernel: k, launch: {grid: 1, threads: 1}}",
           "1:38: a launch takes `grid` or `threads`, not both; `threads` is the total over all "
           "blocks, so remove it, and give the threads per block as `block`"},
          {"claims: [{says: A, variant: k, is: same}]",
           "1:29: this claim compares 'k' with itself; name another variant under `than`"},
      },
      runnable_);
  expect_refused({
      {"variants: [k]", "1:12: this has no source file; add `source: FILE.cu`"},
      {"variants: [k, k]", "1:15: the variant 'k' is given twice; remove one"},
      {"variants: [k]\nsource: k.cu",
       "1:12: this has no block size; add `launch: {threads: N, block: 256}`, where `threads` is "
       "the total and `block` the threads per block"},
      {"defaults: {source: k.cu, variants: {a: {host: f}}}\nexperiments:\n- name: a\n- name: a",
       "4:9: there is already an experiment named 'a', at 3; give each a `name` of its own"},
  });
}

TEST_F(Loading, KeepsTextAwayFromTheShellAndTheCompiler) {
  const std::string shell =
      "' is not allowed in `flags`, since nvcc runs them in a shell; write a macro as `defines: "
      "{NAME: VALUE}`";
  const std::string output =
      "' would change what nvcc writes or where, which gpuexp decides; remove it";
  for (const char c : std::string("$`;|&<>()*?!#~\"\\{}[]")) {
    expect_refused({{std::string("flags: ['-DX=a") + c + "']",
                     std::string("1:9: the shell character '") + c + shell}},
                   runnable_);
  }
  expect_refused(
      {
          {"flags: [-o a]", "1:9: '-o" + output},
          {"flags: [--output-file=a]", "1:9: '--output-file" + output},
          {"flags: -O3 -ptx", "1:8: '-ptx" + output},
          {"flags: [-x cu, -x c]", "1:16: '-x" + output},
          {"flags: [other.cu]",
           "1:9: 'other.cu' is not an option; options start with '-', and one with a comma needs "
           "quotes"},
          {"flags: [-Inowhere]", "1:9: there is no directory 'nowhere'"},
          {"defines: {F(x): 1}",
           "1:11: 'F(x)' cannot name a macro; use ASCII letters, digits and '_', and do not start "
           "with a digit"},
      },
      runnable_);
  for (const char* name :
       {"k", "::a::k", "k<>", "k<A<1, 2>, const T*>::run", "k<1 << 4, (1 > 2)>"}) {
    EXPECT_TRUE(is_cpp_name(name)) << name;
  }
  for (const char* name : {"", "k(a)", "a b", "k<1", "k<<<1, 2>>>", "k<1>; f", "k<1 /* >",
                           "k<\"\">", "k<1>, l<2>", "k<1)>"}) {
    EXPECT_FALSE(is_cpp_name(name)) << name;
  }
}

TEST_F(Loading, SortsFlagsHoweverTheyAreSpelled) {
  const fs::path include = fs::canonical(folder_.path()) / "my inc";
  fs::create_directory(include);
  const Flags flags = *load(
                           "flags: [-Imy inc, -I, my inc, --include-path=my inc, -I my inc -DA, "
                           "-D B=2, -Xptxas -O1, --use_fast_math]" +
                           runnable_)[0]
                           .settings.flags;
  EXPECT_EQ(flags.include_directories, std::vector(4, include));
  EXPECT_EQ(flags.defines, (Named<std::string>{{"A", "1"}, {"B", "2"}}));
  EXPECT_EQ(join(flags.others, "|"), "-Xptxas|-O1|--use_fast_math");
}

TEST_F(Loading, StartsALibrarysFolderFromTheExperiments) {
  fs::create_directory(folder_.path() / "lib");
  const std::string full = fs::canonical(folder_.path() / "lib");
  const auto experiments = load("flags: [-Llib, -L lib, -L/usr, -Lnone, -lm]" + runnable_);
  EXPECT_EQ(join(experiments[0].settings.flags->others, " "),
            "-L" + full + " -L " + full + " -L/usr -Lnone -lm");
}

TEST_F(Loading, PointsAtTheFaultWithACaret) {
  try {
    load("params: {rows: 1}\r\nbytes: \"4 * row\"" + runnable_);
    FAIL();
  } catch (const InputError& error) {
    EXPECT_EQ(error.what(), (folder_.path() / "e.yaml").string() +
                                ":2:13: unknown name 'row'; did you mean 'rows'?\n"
                                "  bytes: \"4 * row\"\n"
                                "              ^");
  }
}

}  // namespace
}  // namespace gpuexp::config
