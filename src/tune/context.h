// What tuning needs from the rest of a run: compiling, measuring and saving.
#pragma once

#include <future>

#include "compile/modules.h"
#include "plan/plan.h"
#include "results/results.h"

namespace gpuexp::tune {

// A point whose modules are being compiled in the background.
struct PendingPoint {
  std::shared_ptr<const plan::Point> point;
  std::shared_future<compile::Modules> modules;
};

// In each function, `index` is the plan's point that is being tuned. Any function may throw as the
// supervisor's do.
class TuningContext {
 public:
  virtual ~TuningContext() = default;

  virtual const plan::Plan& plan() const = 0;
  virtual Timer timer() = 0;
  virtual std::size_t workers() const = 0;

  // These are as in compile::Tasks.
  virtual std::vector<std::string> identities_of_members(std::size_t index, plan::Point batch) = 0;
  virtual void add_to_identity(std::size_t index, const std::string& more) = 0;

  // Takes out the entries whose files have changed.
  virtual void remove_changed(std::size_t index, results::Dependencies& dependencies) = 0;

  virtual PendingPoint start_compiling(plan::Point point) = 0;

  // Measures the points at once, and gives each result with its position among them. In a screening
  // batch, each row that was to be timed has its `screening`.
  using Finished = std::function<void(std::size_t, results::Point)>;
  virtual void measure(std::size_t index, std::span<const PendingPoint> points,
                       const Finished& finished) = 0;

  virtual void save(const results::ScreeningRecord& record) = 0;
  // `planned` is the point that gave the result.
  virtual void save_final(const plan::Point& planned, results::Point result) = 0;
};

}  // namespace gpuexp::tune
