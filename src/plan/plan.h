// The points of a run, in order.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/experiment.h"
#include "core_types/device_info.h"
#include "plan/derived/derived.h"
#include "plan/derived/recorded.h"
#include "plan/roster.h"

namespace gpuexp::plan {

// The command line's overrides of the experiment files.
struct Options {
  std::vector<std::string> set;    // the arguments of --set
  std::vector<std::string> only;   // the arguments of --only
  std::set<std::string> left_out;  // experiments to omit, even if `only` matches them
  config::Flags flags;             // these are added to every variant's
  std::optional<std::optional<int>> repetitions;  // the inner nullopt stands for `auto`
  std::optional<int> warmup;
  std::optional<double> margin;
  std::optional<Cache> cache;
  std::optional<Revision> against;
  std::shared_ptr<ProgramRecorder> recorder;  // null leaves recorded launches as they are
  std::optional<int> delays;  // under `--inspect`, the first seed of the random delays
  bool energy = false;
  bool screens_large_families = false;  // if false, a point holds every member of a large family
};

// Stores only each point's coordinates, and evaluates the point on request.
class Plan {
 public:
  std::size_t size() const;

  // These methods are deterministic, and throw InputError if an expression fails at that point.
  // `point` represents a screened family by its first member.
  Point point(std::size_t index) const;
  std::shared_ptr<const Roster> roster(std::size_t index) const;
  // Returns the point with `members`, and the baseline that they are checked against.
  Point screening_batch(std::size_t index, std::vector<Member> members) const;
  // Returns the point of the final comparison: `members`, and the variants that always run.
  Point final(std::size_t index, std::vector<Member> members) const;

  // Returns the folder of the experiment's file, or an empty path if the plan lacks the experiment.
  fs::path directory_of(const std::string& experiment) const;
  const DeviceInfo& device() const;
  const std::vector<Heading>& experiments() const;

 private:
  struct State;
  friend Plan make_plan(std::vector<config::Experiment> experiments, const Options& options,
                        const DeviceInfo& device);
  std::shared_ptr<const State> state_;
};

// Throws InputError for a bad option, an experiment left with nothing to run, or too many rows.
Plan make_plan(std::vector<config::Experiment> experiments, const Options& options,
               const DeviceInfo& device);

}  // namespace gpuexp::plan
