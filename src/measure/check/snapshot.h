// Keeps what a variant's run left in the workspace, while other code runs there.
#pragma once

#include "measure/runner.h"

namespace gpuexp::measure {

class Snapshot {
 public:
  // Throws Unsupported if the device has no room.
  Snapshot(Runner& runner, const Regions& changed) : runner_(runner) {
    for (const std::size_t region : changed)
      saved_.emplace(region, copy_of(runner.device(), runner.workspace().live(region)));
  }

  // Calls `run` on the workspace as it stands, and then puts the variant's results back, also if
  // that throws Unsupported.
  void around(const std::function<void()>& run) const {
    try {
      run();
    } catch (const backend::Unsupported&) {
      put_back();
      throw;
    }
    put_back();
  }

 private:
  void put_back() const {
    Workspace& workspace = runner_.workspace();
    workspace.find_changes();
    workspace.restore();
    for (const auto& [region, array] : saved_) {
      runner_.device().enqueue(
          backend::Copy{bytes_of(workspace.live(region)), bytes_of(array.view)});
      workspace.mark_changed({region});
    }
  }

  Runner& runner_;
  std::map<std::size_t, Array> saved_;
};

}  // namespace gpuexp::measure
