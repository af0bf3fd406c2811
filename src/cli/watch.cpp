// `run --watch`. Nothing of one run reaches the next but its results, for comparing, so each is as
// fresh as a new command. The next run's workers start, and import PyTorch, during the wait.
#include <algorithm>
#include <chrono>
#include <thread>

#include "cli/bundled.h"
#include "cli/outputs.h"
#include "cli/revision.h"
#include "cli/run.h"
#include "report/formats.h"
#include "support/cpp_tokens.h"
#include "support/interrupt.h"
#include "support/text.h"

namespace gpuexp::cli {
namespace {

// Tells when the inputs of a run have changed.
class InputWatcher {
 public:
  // Takes the inputs as far as they are known before the run.
  void start_run(const std::set<fs::path>& inputs) {
    started_ns_ = now_ns();
    before_ = stamps_of(inputs);
  }

  // Returns once an input has changed since the run started, and the editor has finished saving.
  // After a refusal, a file that is made in `folders` counts too, since it may be a missing one.
  void wait_for_change(const std::set<fs::path>& inputs, const std::set<fs::path>& folders) {
    const Stamps of_folders = stamps_of(folders);
    Stamps seen = stamps_of(inputs);
    bool has_changed = has_changed_during_run(seen);
    tell("Watching for changes; Ctrl-C stops.");
    // An extension has thousands of headers, and looking at them must not keep a core busy.
    constexpr std::chrono::milliseconds shortest_pause{15};
    for (std::chrono::nanoseconds looking{};;) {
      std::this_thread::sleep_for(std::max<std::chrono::nanoseconds>(shortest_pause, 10 * looking));
      throw_if_interrupted();
      const auto start = std::chrono::steady_clock::now();
      const Stamps earlier = std::exchange(seen, stamps_of(inputs));
      looking = std::min<std::chrono::nanoseconds>(std::chrono::steady_clock::now() - start,
                                                   std::chrono::milliseconds(interrupt_poll_ms));
      const bool is_changing = seen != earlier;
      if (has_changed && !is_changing) return;
      has_changed |= is_changing || stamps_of(folders) != of_folders;
    }
  }

 private:
  using Stamps = std::map<fs::path, FileStamp>;

  static Stamps stamps_of(const std::set<fs::path>& paths) {
    Stamps stamps;
    for (const fs::path& path : paths) stamps.emplace_hint(stamps.end(), path, stamp_of(path));
    return stamps;
  }

  // A file that the run itself writes, such as a tuner's cache, must not start runs without end.
  bool has_changed_during_run(const Stamps& after) {
    constexpr int max_reruns = 2;
    const std::int64_t ended_ns = now_ns();
    bool has_changed = false;
    for (const auto& [path, stamp] : after) {
      const auto earlier = before_.find(path);
      const bool differs = earlier != before_.end()
                               ? stamp != earlier->second
                               : stamp.changed_ns >= started_ns_ && stamp.changed_ns <= ended_ns;
      if (!differs) {
        changes_in_a_row_.erase(path);
      } else if (++changes_in_a_row_[path] <= max_reruns) {
        has_changed = true;
      } else {
        tell(
            fmt::format("gpuexp: {} changes during every run, so the run may be what writes it; if "
                        "it was you, save it again",
                        path.string()));
      }
    }
    return has_changed;
  }

  std::int64_t started_ns_ = 0;
  Stamps before_;
  std::map<fs::path, int> changes_in_a_row_;
};

// gpuexp's own Python is among the inputs, and does not count.
bool any_script_mentions(const std::set<fs::path>& inputs, std::string_view word) {
  const fs::path own = data_directory() / "runtime/python";
  return std::ranges::any_of(inputs, [&](const fs::path& file) {
    std::error_code absent;
    return is_any(file.extension().native(), {".py", ".yaml", ".yml"}) &&
           file.parent_path() != own && fs::is_regular_file(file, absent) &&
           contains(read_file(file), word);
  });
}

// torch.compile's modules take ten seconds to import. They read the environment as they do, so they
// must not be imported before code that may change it.
bool choose_imports_ahead(const std::set<fs::path>& inputs, const DeviceInfo& device) {
  const bool imports = device.traits.reports_gpu_time &&
                       any_script_mentions(inputs, "torch.compile") &&
                       !any_script_mentions(inputs, "environ");
  setenv("GPUEXP_IMPORT_AHEAD", imports ? "torch._dynamo torch._inductor.compile_fx triton" : "",
         1);
  return imports;
}

void print_movement(const results::Results& before, const results::Results& now) {
  report::Terminal out(screen_of_stdout());
  report::print_comparison(out, results::compare(before, now));
  print("\nSince the last run:\n" + std::move(out).text());
}

}  // namespace

ExitCode watch(RunOptions options) {
  defer_interrupts();
  const std::vector<fs::path> files = locate(options.selection.files).files;
  refuse_overwriting(options.outputs, files);
  std::set<fs::path> inputs(files.begin(), files.end());
  std::optional<worker::Supervisor> workers;
  std::optional<results::Results> previous;
  InputWatcher watcher;
  bool has_imported_ahead = false;
  for (;; options.outputs.follows_a_run = true) {
    watcher.start_run(inputs);
    std::set<fs::path> folders;
    if (auto& against = options.selection.options.against) against = git_revision(against->name);
    try {
      const Planner planner(options.selection, /*with_screening=*/true, /*may_record=*/true);
      results::Results results = run_plan(planner, options, workers, &inputs);
      if (previous && !options.outputs.replace_the_table()) print_movement(*previous, results);
      exit_code_for(results::failures(results, options.outputs.strict, options.outputs.scope));
      previous = std::move(results);
      options.resume = !names_only_a_folder(options.out);
      has_imported_ahead = choose_imports_ahead(inputs, previous->header.device);
      start_workers(workers, options, planner);
    } catch (const InputError& error) {
      present_refusal(error, options.outputs);
      workers.reset();
      for (const fs::path& file : files) folders.insert(fs::absolute(file).parent_path());
    }
    // The run itself writes to the cache, and to folders that compilers and Python look into.
    std::erase_if(inputs,
                  [cache = fs::weakly_canonical(cache_directory()) / ""](const fs::path& path) {
                    std::error_code absent;
                    return fs::is_directory(path, absent) ||
                           fs::weakly_canonical(path, absent).native().starts_with(cache.native());
                  });
    watcher.wait_for_change(inputs, folders);
    if (has_imported_ahead && !choose_imports_ahead(inputs, previous->header.device))
      workers.reset();
  }
}

}  // namespace gpuexp::cli
