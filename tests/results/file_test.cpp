#include "results/file.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "fixtures/runs.h"
#include "results/judge.h"
#include "results/writer.h"
#include "support/error.h"
#include "support/text.h"

namespace gpuexp::results {
namespace {

using namespace fixtures;
using Flags = std::vector<bool>;

std::string text_of(const Results& results) {
  std::string text = to_line(results.header);
  for (const Point& each : results.points) text += to_line(each);
  return text;
}

template <class Error = InputError>
std::string refusal(const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was refused";
}

// Point i has n = i, and the identity "i".
Results sweep(std::int64_t count) {
  std::vector<Point> points;
  for (std::int64_t n = 0; n < count; ++n) {
    points.push_back(point({timed("a", 1e4)}, {{"n", n}}));
    points.back().identity = std::to_string(n);
  }
  return run(points);
}

std::vector<std::string> plan_of(const Results& results) {
  std::vector<std::string> identities(results.points.size());
  std::ranges::transform(results.points, identities.begin(), &Point::identity);
  return identities;
}

TEST(Format2, OpensWholeForEver) {
  const std::string text = read_file("tests/fixtures/format-2.jsonl");
  const auto lines = split(text, '\n');
  for (std::size_t k = 1; k + 1 < lines.size(); ++k)
    EXPECT_EQ(std::visit([](const auto& line) { return to_line(line); }, parse_line(lines[k])),
              std::string(lines[k]) + '\n');
  const Point point = parse(text, "f").points.at(0);
  EXPECT_EQ(point.rows.size(), 2);
  const Screening screening = point.screening.value_or(Screening());
  ASSERT_EQ(screening.rows.size(), 2);
  EXPECT_EQ(screening.rows[0].name, "t.a=3");
  EXPECT_EQ(screening.families.at(0).spent_s, 3);
  EXPECT_TRUE(screening.has_final);
}

TEST(Format1, OpensWholeForEver) {
  const std::string text = read_file("tests/fixtures/format-1.jsonl");
  const Results results = parse(text, "f");
  const std::string again = text_of(results);
  EXPECT_EQ(again.substr(again.find('\n')), text.substr(text.find('\n')));
  const auto header_of = [](const std::string& lines) {
    return nlohmann::json::parse(lines.substr(0, lines.find('\n'))).flatten();
  };
  const nlohmann::json then = header_of(text);
  for (const auto& [key, value] : then.items()) EXPECT_EQ(header_of(again)[key], value) << key;
  EXPECT_EQ(results.header.device.traits, h100().traits);
  EXPECT_EQ(results.header.device.sm_count, 108);
  const Point& last = results.points.at(1);
  EXPECT_EQ(last.params, (Params{{"n", std::int64_t{1} << 26}, {"alpha", 0.5}, {"T", "float"}}));
  EXPECT_EQ(last.rows[2].samples_ns[1], 200032.5);
  EXPECT_EQ(last.rows[2].kernels[0].code->instructions.at("global load 128"), 1);
  EXPECT_EQ(last.rows[3].status, Status::wrong);
}

TEST(Lines, KeepZeroWorkAndWholeRealsAndSurviveBadBytesAndNan) {
  Point p = point({timed("a\xFF", NAN)}, {{"x", 2.0}, {"big", INT64_MAX}});
  p.rows[0].work.flops = 0;
  p.rows[0].shows = {{"none", 0}, {"ratio", INFINITY}};
  const Point back = std::get<Point>(parse_line(to_line(p)));
  EXPECT_EQ(back.params, p.params);
  EXPECT_EQ(back.rows[0].name, "a\uFFFD");
  EXPECT_EQ(back.rows[0].work.flops, 0);
  EXPECT_TRUE(std::isnan(back.rows[0].shows[1].second));
  EXPECT_FALSE(is_timed(back.rows[0]));
}

TEST(Reading, RefusesDamageWithItsPlace) {
  const std::string good = text_of(sweep(2));
  const auto with = [&](const char* from, const std::string& to) {
    return replace_all(good, from, to);
  };
  for (const auto& [text, message] : std::vector<std::pair<std::string, const char*>>{
           {"", "f is empty"},
           {"experiment,variant\n", "f is not a results file"},
           {"{\"a\": 1}\n", "f:1:1: expected a results file"},
           {"{\"format\": 3}\n", "it has format 3"},
           {with("\"count\":1", "\"count\":0"), "f:1:1: expected a shard's index"},
           {with("\"ok\"", "\"fine\""), "f:2:1: written by a newer gpuexp"},
           {with("\"index\":1", "\"index\":2"), "f:3:1: the line is damaged: no such point"},
           {with("\"index\":1", "\"index\":-1"), "a whole number in range"},
           {with("samples_ns", "times"), "\"samples_ns\" is missing"},
           {with("0.002", "0"), "\"error_rate\""},
           {with("\"sum\",\"params", std::string(100000, '[')), "at most 64 deep"},
           {with("10000]}]}", "1"), "f:2:1: the line is damaged"}}) {
    const std::string& input = text;
    EXPECT_HAS(refusal([&] { parse(input, "f"); }), message);
  }
}

TEST(Reading, TakesTheLastLineOfAPointAndWhatEditorsLeave) {
  Results results = sweep(2);
  std::string text = "\xEF\xBB\xBF" + text_of(results) + "\n";
  results.points[0].gpu = "again";
  text +=
      replace_all(to_line(results.points[0]), "\"gpu\"", "\"from_a_later_version\":[1],\"gpu\"");
  text = replace_all(text, "\n", "\r\n");
  text.resize(text.size() - 2);
  EXPECT_EQ(text_of(parse(text, "f")), text_of(results));
}

class Files : public testing::Test {
 protected:
  fs::path write(const char* name, const std::string& text) {
    write_file(folder.path() / name, text);
    return folder.path() / name;
  }
  Results saved() { return read({path}, warnings); }
  Flags resume(const Results& results) {
    return Writer(path, true).begin(results.header, plan_of(results));
  }

  ScratchDirectory folder;
  fs::path path = folder.path() / "out.jsonl";
  std::vector<std::string> warnings;
};

TEST_F(Files, ACutAnywhereInTheLastLineLosesOnlyThatPoint) {
  const std::string text = text_of(sweep(2));
  for (std::size_t size = text.rfind("{\"experiment") + 1; size + 1 < text.size(); ++size) {
    warnings.clear();
    write("out.jsonl", text.substr(0, size));
    EXPECT_EQ(saved().points.size(), 1U);
    EXPECT_HAS(warnings.at(0), "out.jsonl:3: the last line is cut short");
  }
}

TEST_F(Files, ShardsMergeInPlanOrderButOtherPlansAndDevicesDoNot) {
  const Results whole = sweep(3);
  Results even{whole.header, {whole.points[0], whole.points[2]}};
  Results odd{whole.header, {whole.points[1]}};
  even.header.shard = {0, 2};
  odd.header.shard = {1, 2};
  const auto merged = [&] {
    return read({write("1", text_of(odd)), write("0", text_of(even))}, warnings);
  };
  EXPECT_EQ(text_of({whole.header, merged().points}), text_of(whole));
  EXPECT_EQ(parse(text_of(odd) + text_of(even), "joined").points.size(), 3U);
  odd.header.device.name = "another";
  EXPECT_HAS(refusal(merged), "different device models");
  odd.header.plan_hash = "another";
  EXPECT_HAS(refusal(merged), "different plans");
  EXPECT_HAS(refusal([&] { read({folder.path()}, warnings); }), "Is a directory");
  EXPECT_HAS(refusal([&] { saved(); }), "No such file");
}

TEST_F(Files, NothingIsLeftBeforeTheRunBeginsAndEachPointIsSavedAtOnce) {
  const Results results = sweep(2);
  Writer writer(path, true);
  EXPECT_TRUE(fs::is_empty(folder.path()));
  EXPECT_EQ(writer.begin(results.header, plan_of(results)), Flags(2, false));
  writer.append(results.points[0]);
  EXPECT_EQ(read_file(path), to_line(results.header) + to_line(results.points[0]));
}

TEST_F(Files, AnExistingFileIsNeverOverwritten) {
  write("out.jsonl", "notes");
  EXPECT_HAS(refusal([&] { Writer(path, false); }), "--resume");
  EXPECT_HAS(refusal([&] { Writer(path, true); }), "not a results file");
  EXPECT_HAS(refusal<MachineError>([&] { Writer(path / "under", false); }), "cannot write");
  EXPECT_EQ(read_file(path), "notes");
  write("out.jsonl", "");
  EXPECT_EQ(resume(sweep(1)), Flags{false});
}

TEST_F(Files, TwoRunsCannotWriteOneFile) {
  const Results results = sweep(1);
  {
    Writer first(path, false);
    Writer second(path, false);
    first.begin(results.header, plan_of(results));
    first.append(results.points[0]);
    EXPECT_HAS(refusal([&] { second.begin(results.header, plan_of(results)); }), "another run");
    EXPECT_HAS(refusal([&] { resume(results); }), "another run");
  }
  Writer resumed(path, true);
  EXPECT_HAS(refusal([&] { resume(results); }), "another run");
  resumed.begin(results.header, plan_of(results));
  EXPECT_HAS(refusal([&] { resume(results); }), "another run");
  EXPECT_EQ(read_file(path), text_of(results));
}

TEST_F(Files, ResumingKeepsWhatIsUnchangedAndDidNotFail) {
  Results before = sweep(5);
  before.points[1].rows.push_back(failed("b", Status::crashed));
  before.points[2].rows.push_back(failed("b", Status::skipped));
  before.points[3].identity = "before the edit";
  const std::string text = text_of(before);
  write("out.jsonl", text.substr(0, text.size() - 9));
  Results now = sweep(6);
  std::swap(now.points[0], now.points[5]);
  EXPECT_EQ(resume(now), (Flags{false, false, true, false, false, true}));
  EXPECT_EQ(saved().points.at(1).index, 5U);
  EXPECT_EQ(saved().points.at(1).identity, "0");
  EXPECT_TRUE(warnings.empty());
  EXPECT_EQ(read_file(path.string() + ".1.old"), text.substr(0, text.size() - 9));
}

TEST_F(Files, ResumingANarrowerPlanKeepsTheOldFile) {
  write("out.jsonl", text_of(sweep(3)));
  Results narrower = sweep(2);
  EXPECT_EQ(resume(narrower), Flags(2, true));
  narrower.header.shard = {1, 2};
  EXPECT_EQ(resume(narrower), (Flags{false, true}));
  EXPECT_EQ(read_file(path.string() + ".1.old"), text_of(sweep(3)));
  EXPECT_EQ(read_file(path.string() + ".2.old"), text_of(sweep(2)));
}

TEST_F(Files, ResumingTriesAgainWhereTheReferenceFailed) {
  Results before = sweep(2);
  before.points[1].reference_failed = true;
  write("out.jsonl", text_of(before));
  EXPECT_EQ(resume(sweep(2)), (Flags{true, false}));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST_F(Files, ResumingOnAnotherDeviceModelIsRefused) {
  write("out.jsonl", text_of(sweep(1)));
  Results elsewhere = sweep(1);
  elsewhere.header.device.name = "NVIDIA A100";
  EXPECT_HAS(refusal([&] { resume(elsewhere); }), "another device");
  EXPECT_EQ(read_file(path), text_of(sweep(1)));
}

TEST_F(Files, AFullDiskLeavesEveryFinishedPoint) {
  const Results results = sweep(2);
  Writer writer(path, false);
  writer.begin(results.header, plan_of(results));
  writer.append(results.points[0]);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{fs::file_size(path) + 20, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const std::string message = refusal<MachineError>([&] { writer.append(results.points[1]); });
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_HAS(message, "the finished points are saved");
  EXPECT_EQ(saved().points.size(), 1U);
  EXPECT_TRUE(warnings.empty());
}

}  // namespace
}  // namespace gpuexp::results
