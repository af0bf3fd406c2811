#include "results/file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <utility>

#include "results/screening.h"
#include "support/text.h"

namespace gpuexp::results {
namespace {

// Gathers the lines of one or more files into one run.
class Merger {
 public:
  explicit Merger(std::vector<std::string>& warnings) : warnings_(warnings) {}

  void add_file(std::istream& file, const std::string& name) {
    // Checking the first byte avoids scanning a large file of another kind for a newline.
    const int first = file.peek();
    if (first != '{' && first != 0xEF) {  // 0xEF starts a byte-order mark
      throw InputError(
          fmt::format("{} is {}; give a results file that `gpuexp run` wrote, which is a .jsonl, "
                      "by default in output/",
                      name, first == EOF ? "empty" : "not a results file"));
    }
    std::string line;
    for (std::size_t number = 1; std::getline(file, line); ++number) {
      // A file that was joined with `cat` has more than one header.
      if (number == 1 || line.starts_with("{\"format\":")) {
        add_header(line, name, number);
      } else if (!trim(line).empty()) {
        add_point(line, name, number, /*is_whole=*/!file.eof());
      }
    }
    if (file.bad()) throw InputError(fmt::format("cannot read {}: {}", name, explain_errno(errno)));
  }

  // Moves out the timings of autotuning's first stage, merged into one record for each point.
  std::vector<ScreeningRecord> take_screening() {
    std::vector<ScreeningRecord> all;
    for (auto& [index, lines] : std::exchange(screening_, {}))
      all.push_back(std::move(lines).merged());
    return all;
  }

  void add_file(const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    file.peek();  // Opening a directory succeeds; only reading it fails.
    if (file.fail()) {
      throw InputError(
          fmt::format("cannot read {}: {}; give {}", path.string(), std::strerror(errno),
                      errno == EISDIR ? "one of the .jsonl files in it"
                                      : "a results file, which `gpuexp run` saves in output/"));
    }
    add_file(file, path.string());
  }

  Results results() && {
    for (auto& [point, screening] : take_screening()) {
      if (const auto final = points_.find(point.index); final != points_.end()) {
        add_screening(final->second, std::move(screening));
      } else {
        point.screening = std::move(screening);
        points_.emplace(point.index, std::move(point));
      }
    }
    results_.points.reserve(points_.size());
    for (auto& [index, point] : points_) results_.points.push_back(std::move(point));
    return std::move(results_);
  }

 private:
  void add_header(std::string_view line, const std::string& name, std::size_t number) {
    Header header;
    try {
      header = parse_header(line);
    } catch (const FromNewerVersion& error) {
      throw InputError(fmt::format("{}:{}:1: {}", name, number, error.what()));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}:1: {}; give a results file as `gpuexp run` wrote it",
                                   name, number, error.what()));
    }
    results_.shards.push_back(header.shard);
    if (results_.shards.size() == 1) {
      results_.header = std::move(header);
      first_name_ = name;
      return;
    }
    Header& first = results_.header;
    const bool one_plan =
        header.plan_hash == first.plan_hash && header.plan_points == first.plan_points;
    if (!one_plan || header.device.name != first.device.name ||
        header.device.traits != first.device.traits) {
      const bool is_sharded = first.shard.count > 1 || header.shard.count > 1;
      std::string advice =
          fmt::format("report one at a time, or compare them with `gpuexp compare {} {}`",
                      shell_word(first_name_), shell_word(name));
      if (number > 1) advice = "move the lines from there on to a file of their own";
      if (is_sharded) {
        advice = one_plan ? "run every shard on the same model"
                          : "run every shard with the same YAML, sources, data and options";
      }
      throw InputError(
          fmt::format("{} and {} are from {}, so they cannot be merged; {}", first_name_,
                      number > 1 ? fmt::format("{}:{}", name, number) : name,
                      one_plan     ? fmt::format("different device models ({} and {})",
                                                 first.device.name, header.device.name)
                      : is_sharded ? "different plans"
                                   : "runs whose YAML, sources, data or options differ",
                      advice));
    }
    first.timer.tick_ns = std::max(first.timer.tick_ns, header.timer.tick_ns);
  }

  void add_point(std::string_view line, const std::string& name, std::size_t number,
                 bool is_whole) {
    try {
      auto parsed = parse_line(line);
      auto* record = std::get_if<ScreeningRecord>(&parsed);
      const std::size_t index = (record != nullptr ? record->point : std::get<Point>(parsed)).index;
      if (index >= results_.header.plan_points) throw InputError("no such point in the plan");
      if (record != nullptr) {
        screening_[index].add(std::move(*record));
      } else {
        points_[index] = std::get<Point>(std::move(parsed));
      }
    } catch (const FromNewerVersion& error) {
      throw InputError(fmt::format("{}:{}:1: {}; install a newer one (the file is from version {})",
                                   name, number, error.what(), results_.header.version));
    } catch (const InputError& error) {
      if (is_whole) {
        throw InputError(
            fmt::format("{}:{}:1: the line is damaged: {}; delete that line, and `gpuexp run` with "
                        "--out {} --resume measures any point that is then missing",
                        name, number, error.what(), shell_word(name)));
      }
      warnings_.push_back(
          fmt::format("{}:{}: the last line is cut short, and was dropped; `gpuexp run` with --out "
                      "{} --resume measures that point again",
                      name, number, shell_word(name)));
    }
  }

  std::vector<std::string>& warnings_;
  std::string first_name_;
  Results results_;
  std::map<std::size_t, Point> points_;
  std::map<std::size_t, ScreeningMerger> screening_;
};

}  // namespace

Results read(const std::vector<fs::path>& paths, std::vector<std::string>& warnings) {
  Merger merger(warnings);
  for (const fs::path& path : paths) merger.add_file(path);
  return std::move(merger).results();
}

Results read_with_screening(const fs::path& path, std::vector<ScreeningRecord>& screening,
                            std::vector<std::string>& warnings) {
  Merger merger(warnings);
  merger.add_file(path);
  screening = merger.take_screening();
  return std::move(merger).results();
}

Results parse(std::string_view text, const std::string& name) {
  std::vector<std::string> warnings;
  Merger merger(warnings);
  std::istringstream file{std::string(text)};
  merger.add_file(file, name);
  return std::move(merger).results();
}

}  // namespace gpuexp::results
