#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "config/load.h"
#include "config/refusal.h"
#include "core_types/to_string.h"
#include "plan/plan.h"
#include "support/files.h"
#include "support/text.h"

namespace gpuexp::plan {

// Plans an experiment's text, with defaults for its source, launch and variant.
class Planning : public testing::Test {
 protected:
  Planning() { write_file(folder_.path() / "k.cu", ""); }

  Plan plan(const std::string& text) const {
    const std::string defaults =
        "\ndefaults: {source: k.cu, launch: {grid: 1, block: 32}, variants: [k]}";
    return make_plan(config::load_text(text + defaults, folder_.path() / "e.yaml"), options_,
                     device_);
  }

  Point point(const std::string& text) const { return plan(text).point(0); }

  // Returns the error message, from its line and column on.
  std::string refused(const std::string& text) const {
    return replace_all(refusal([&] { point(text); }), (folder_.path() / "e.yaml:").string(), "");
  }

  void expect_refused(const std::vector<Case>& cases) const {
    for (const Case& c : cases) EXPECT_EQ(refused(c.given), c.expected) << c.given;
  }

  ScratchDirectory folder_;
  Options options_;
  DeviceInfo device_ = h100();
};

inline std::string variant_names(const Point& point) {
  std::vector<std::string> names(point.variants.size());
  std::ranges::transform(point.variants, names.begin(), &Variant::name);
  return join(names, " ");
}

}  // namespace gpuexp::plan
