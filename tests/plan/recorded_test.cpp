#include "plan/derived/recorded.h"

#include <gtest/gtest.h>

#include "config/load.h"
#include "plan/plan.h"
#include "plan/print.h"
#include "support/files.h"
#include "support/text.h"

namespace gpuexp::plan {
namespace {

constexpr auto as_recorded = R"(
source: k.cu
params: {n: 1024}
buffers: {x: {type: float, size: n, init: 1}, y: {type: float, size: n}}
launch: {grid: 1, block: 32}
args: [x, y, n]
variants: {scale: scale<32>}
recorded: {files: [k.cu], host_code: "0"}
)";

const ScratchDirectory folder;

// Only the present program has changed. It launches what `now` declares.
struct FakeRecorder final : ProgramRecorder {
  explicit FakeRecorder(const std::string& now)
      : recording{
            {make_plan(config::load_text(now, folder.path() / "now.yaml"), {}, h100()).point(0)}} {}
  bool has_changed(const config::Recorded& program, const Source&) override {
    return program.files[0].parent_path() != "/old";
  }
  const Recording& record(const config::Recorded&, const Source&, const fs::path&) override {
    return recording;
  }
  Recording recording;
};

Point against_a_revision(const std::string& now, const std::string& file = as_recorded,
                         Options options = {}) {
  write_file(folder.path() / "k.cu", "");
  options.against = Revision{"HEAD", [](const fs::path& path) { return "/old" / path.filename(); }};
  options.recorder = std::make_shared<FakeRecorder>(now);
  return make_plan(config::load_text(file, folder.path() / "e.yaml"), options, h100()).point(0);
}

std::string edited(std::initializer_list<std::pair<const char*, const char*>> edits) {
  std::string text = as_recorded;
  for (const auto& [from, to] : edits) text = replace_all(text, from, to);
  return text;
}

TEST(RecordedLaunches, FollowEachSidesOwnProgramOnTheEarlierBuffers) {
  for (const auto& [arguments, expected] :
       {std::pair{"[y, x, 7]", "scale<1>(y, x, 7)"}, {"[in, y, n]", "scale<1>(x, y, 1024)"}}) {
    const Point point =
        against_a_revision(edited({{"<32>", "<1>"},
                                   {"grid: 1", "grid: 32"},
                                   {"[x, y, n]", arguments},
                                   {"{x:", contains(arguments, "in") ? "{in:" : "{x:"}}));
    const Variant &twin = point.variants[0], &variant = point.variants[1];
    EXPECT_TRUE(describe(twin.calls[0], point).starts_with("scale<32>(x, y, 1024)"));
    EXPECT_TRUE(describe(variant.calls[0], point).starts_with(expected));
    EXPECT_EQ(variant.calls[0].launch.grid[0], 32);
    EXPECT_FALSE(variant.may_be_stale || twin.may_be_stale);
  }
}

TEST(RecordedLaunches, KeepTheirOwnInstanceOfATemplateAndTellOfOtherInputs) {
  const Point point = against_a_revision(edited(
      {{"{scale: scale<32>}", "{scale: scale<2>, scale2: scale<32>}"}, {"init: 1", "init: 2"}}));
  EXPECT_EQ(point.variants[1].calls[0].function, "scale<32>");
  EXPECT_TRUE(contains(point.variants[1].remark, "its program now makes others"));
}

TEST(RecordedLaunches, AreStaleWhereTheyCannotFollow) {
  const std::string now = edited({{"<32>", "<1>"}});
  for (const auto& [point, reason] :
       {std::pair{against_a_revision(edited({{"1024", "2048"}})), "gives it other buffers"},
        {against_a_revision(edited({{"scale", "other"}})), "no longer launches it"},
        {against_a_revision(now, edited({{"host_code", "program: a.out, host_code"}})),
         "--program"},
        {against_a_revision(now, as_recorded, {.set = {"n=1024"}}), "swept or replaced"}}) {
    const Variant& variant = point.variants[1];
    EXPECT_TRUE(variant.may_be_stale && contains(variant.remark, reason)) << variant.remark;
    EXPECT_EQ(variant.calls[0].function, "scale<32>");
  }
}

}  // namespace
}  // namespace gpuexp::plan
