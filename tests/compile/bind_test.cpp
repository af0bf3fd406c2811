#include "compile/bind.h"

#include <gtest/gtest.h>

#include "compile/compile.h"
#include "config/load.h"
#include "support/files.h"

namespace gpuexp::compile {
namespace {

class Binding : public testing::Test {
 protected:
  Task task(const std::string& text, const std::string& folder = "here") const {
    const fs::path file = root_.path() / folder / "e.yaml";
    if (!fs::exists(file.parent_path())) {
      write_file(file.parent_path() / "k.cu", R"(
        __constant__ int w;
        __global__ void k(float*, float) {}
        __global__ void l(float*, float) {}
        __global__ void s(float*, float) {})");
    }
    const std::string defaults =
        "\ndefaults: {source: k.cu, launch: {grid: 1, block: 32}, args: [a, 0], variants: [k]}";
    DeviceInfo device = h100();
    device.backend = "cpu";
    const plan::Plan plan = plan::make_plan(config::load_text(text + defaults, file), {}, device);
    return compile::bind(plan.point(0), compile_modules(plan));
  }

 private:
  ScratchDirectory root_;
};

TEST_F(Binding, IdentitiesDifferByEverySettingButNotByLayout) {
  const std::string base = "buffers: {a: {type: float, size: 4, init: rand()}}\n";
  const std::vector<std::string> changes{"",
                                         "seed: 2",
                                         "cache: warm",
                                         "margin: 2%",
                                         "warmup: 4",
                                         "repetitions: 5",
                                         "bytes: 1",
                                         "items: 1",
                                         "args: [null, 0]",
                                         "args: [a + 1, 0]",
                                         "args: [a, 1]",
                                         "args: [a, 1.5]",
                                         "check: exact",
                                         "check: {a: {equals: 1}}",
                                         "defines: {A: 1}",
                                         "flags: [-O1]",
                                         "launch: {shared: 1}",
                                         "setup: [s]",
                                         "reference: s",
                                         "symbols: {w: 1}",
                                         "show: {m: max(a)}",
                                         "params: {n: 1}",
                                         "variants: [l]"};
  std::set<std::string> prints;
  for (const std::string& change : changes) {
    EXPECT_TRUE(prints.insert(identity_of(task(base + change))).second) << change;
  }
  EXPECT_EQ(identity_of(task(base + "margin: 0.02")),
            identity_of(
                task("\xEF\xBB\xBF---\r\n# A comment\r\nMargin: '2 %'\r\nCache: Cold\r\n" + base)));
}

TEST_F(Binding, ATaskSurvivesPackingAndIsTheSameInAnotherFolder) {
  const std::string text = "buffers: {a: {type: float, size: 4, init: i}}\nargs: [a + 3, 0.5]";
  const Task sent = unpack_task(pack(task(text)));
  EXPECT_EQ(identity_of(sent), identity_of(task(text, "there")));
  const Call& call = sent.variants.at(0).steps.calls.at(0);
  EXPECT_EQ(call.patches.at(0).offset_bytes, 12);
  EXPECT_EQ(call.arguments.at(1), std::string("\0\0\0\x3f", 4));
  const InputError error(std::get<expr::Program>(*sent.buffers[0].init).at, "no");
  EXPECT_TRUE(std::string(error.what()).find("e.yaml:1:43: no\n  buffers:") != std::string::npos);
}

}  // namespace
}  // namespace gpuexp::compile
