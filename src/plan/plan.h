// The points of a run, in order.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/experiment.h"
#include "core_types/device_info.h"
#include "plan/derived.h"
#include "plan/roster.h"

namespace gpuexp::plan {

// What the command line changes.
struct Options {
  std::vector<std::string> set;    // each as typed after --set
  std::vector<std::string> only;   // each as typed after --only
  std::set<std::string> left_out;  // experiments, whatever `only` says
  std::optional<int> repetitions;
  std::optional<int> warmup;
  std::optional<double> margin;
  std::optional<Cache> cache;
  std::optional<Revision> against;
  std::optional<int> delays;            // under `--inspect`, the first seed of the random delays
  bool screens_large_families = false;  // or a large family has all its members in its point
};

// Holds only the parameters of each point, and works out the rest when asked.
class Plan {
 public:
  std::size_t size() const;

  // These are the same at every call, and throw InputError where an expression fails at that point.
  // A family with heats stands here as its first member.
  Point point(std::size_t index) const;
  std::shared_ptr<const Roster> roster(std::size_t index) const;
  // Of those members, and the baseline to check them by.
  Point screening_batch(std::size_t index, std::vector<Member> members) const;
  // Of those, and all who are certain.
  Point final(std::size_t index, std::vector<Member> members) const;

  // Gives the folder of the experiment's file, or an empty path if the plan lacks the experiment.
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
