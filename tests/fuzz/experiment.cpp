// Loads an experiment file and plans it. Lines that start `#set ` or `#only ` are those options.
#include <algorithm>

#include "config/load.h"
#include "plan/plan.h"
#include "plan/planned_experiment.h"
#include "support/files.h"
#include "support/text.h"
#include "target.h"

using namespace gpuexp;

namespace {

struct Folder : ScratchDirectory {
  Folder() {
    write_file(path() / "k.cu", "");
    write_file(path() / "a.bin", std::string(64, '\0'));
  }
};

// Division is written with a space after it; any other slash could name a file outside the folder.
bool stays_in_folder(std::string_view text) {
  const auto is_path = [](char c, char next) {
    return (c == '/' && next != ' ') || (c == '.' && next == '.');
  };
  return std::ranges::adjacent_find(text, is_path) == text.end();
}

// A large plan is valid but slow, and finds nothing that a small one does not.
bool is_small(const config::Experiment& experiment) {
  constexpr std::size_t limit = 300;
  const plan::PlannedExperiment planned(experiment);
  return std::ranges::all_of(planned.families, [&](const plan::Family& family) {
    std::mt19937_64 random;  // NOLINT(*-random-generator-seed)
    double most = 0;
    for (int path = 0; path < 16; ++path) {
      expr::Scope scope = plan::device_scope(h100());
      const plan::Sweep::Guess points = planned.sweep.guess(scope, random);
      most = std::max(
          most, points.tested * (points.kept > 0 ? family.sweep.guess(scope, random).tested : 1));
    }
    return most <= limit;
  });
}

}  // namespace

void read_input(std::string_view bytes) {
  static const Folder folder;
  if (!stays_in_folder(bytes)) return;
  plan::Options options;
  for (const std::string_view line : split(bytes, '\n')) {
    if (line.starts_with("#set ")) options.set.emplace_back(line.substr(5));
    if (line.starts_with("#only ")) options.only.emplace_back(line.substr(6));
  }
  const auto experiments = config::load_text(std::string(bytes), folder.path() / "e.yaml");
  if (!std::ranges::all_of(experiments, is_small)) return;
  DeviceInfo device = h100();
  for (const DeviceTraits traits : {device.traits, {.wants_smoke_sizes = true}}) {
    device.traits = traits;
    const plan::Plan plan = plan::make_plan(experiments, options, device);
    for (std::size_t k = 0; k < plan.size(); k += 1 + plan.size() / 3) plan.point(k);
  }
}
