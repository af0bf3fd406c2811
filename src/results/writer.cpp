#include "results/writer.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <unordered_map>
#include <utility>

#include "core_types/to_string.h"
#include "results/judge.h"
#include "results/screening.h"
#include "support/error.h"
#include "support/text.h"

namespace gpuexp::results {
namespace {

InputError taken(const fs::path& path) {
  return InputError(
      fmt::format("another run is writing {}; wait for it, or give another --out", path.string()));
}

// Opens and locks `path` on behalf of the results file `name`.
Descriptor open_locked(const fs::path& path, int flags, const fs::path& name) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | flags, 0666));
  if (!file) throw_errno("cannot write " + name.string());
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) throw taken(name);
    throw_errno("cannot lock " + name.string());
  }
  // The lock is worthless if its last holder put another file under this name meanwhile.
  struct stat held{};
  struct stat named{};
  if (fstat(file.get(), &held) != 0 || stat(path.c_str(), &named) != 0 ||
      held.st_ino != named.st_ino) {
    throw taken(name);
  }
  return file;
}

void keep_copy(const fs::path& path, std::size_t discarded) {
  fs::path copy;
  for (int i = 1; copy.empty() || fs::exists(copy); ++i) {
    copy = fmt::format("{}.{}.old", path.string(), i);
  }
  write_file(copy, read_file(path));
  fmt::print(stderr,
             "{} has results that have changed or that this run leaves out, at {} of its points; "
             "it is kept as {}\n",
             path.string(), discarded, copy.string());
}

// Each line has few rows, because a line is held whole in memory while it is read or written.
void write_in_short_lines(ScreeningRecord record, const auto& write) {
  constexpr std::size_t max_rows = 256;
  std::vector<Row> rows = std::exchange(record.screening.rows, {});
  for (std::size_t k = 0; k < rows.size(); k += max_rows) {
    const auto chunk = std::span(rows).subspan(k, std::min(max_rows, rows.size() - k));
    record.screening.rows.assign(chunk.begin(), chunk.end());
    write(to_line(record));
    for (Screening::Family& family : record.screening.families) family.spent_s = 0;
  }
}

}  // namespace

Writer::Writer(fs::path path, bool resume) : path_(std::move(path)) {
  std::error_code ignored;
  const fs::path folder = fs::absolute(path_).parent_path();
  make_folder(folder);
  if (access((folder / ".").c_str(), W_OK) != 0) throw_errno("cannot write " + path_.string());
  if (!fs::exists(path_, ignored)) return;
  if (!fs::is_regular_file(path_)) {
    throw InputError(fmt::format(
        "{} is not a plain file, which the results need; give one, as in --out results.jsonl",
        path_.string()));
  }
  if (!resume) {
    throw InputError(
        fmt::format("{} exists, and is never overwritten; give another --out for a new run, or add "
                    "--resume to measure only the points that it lacks",
                    path_.string()));
  }
  file_ = open_locked(path_, 0, path_);
  if (fs::is_empty(path_)) return;
  std::vector<std::string> warnings;
  earlier_ = read_with_screening(path_, screening_, warnings);
  for (const auto& record : screening_) screened_rows_read_ += record.screening.rows.size();
  if (!warnings.empty()) {
    fmt::print(stderr, "{} ends in a cut line; that point is measured again\n", path_.string());
  }
}

std::vector<bool> Writer::begin(const Header& header, const std::vector<std::string>& identities) {
  std::vector<bool> done(identities.size());
  if (earlier_.shards.empty()) {
    replace_file(header, {});
    return done;
  }
  const DeviceInfo& before = earlier_.header.device;
  if (before.name != header.device.name || before.traits != header.device.traits) {
    throw InputError(fmt::format(
        "{} was measured on another device ({}, not {}); resume it there, or give another --out",
        path_.string(), before.name, header.device.name));
  }
  std::unordered_multimap<std::string_view, std::size_t> indices;
  for (std::size_t i = header.shard.index; i < identities.size(); i += header.shard.count) {
    indices.emplace(identities[i], i);
  }
  std::vector<Point> kept;
  std::size_t screened_rows_kept = 0;
  for (const auto& record : screening_) screened_rows_kept += record.screening.rows.size();
  std::size_t discarded = 0;
  for (Point& point : earlier_.points) {
    const auto found = indices.find(point.identity);
    if (found == indices.end()) {
      discarded += std::ranges::any_of(point.rows, is_timed) ? 1 : 0;
    } else if (!point.reference_failed && std::ranges::none_of(point.rows, has_failed) &&
               std::ranges::none_of(point.rows, &Row::own_check_failed) &&
               std::ranges::none_of(point.rows, is_time_sliced) &&
               std::ranges::none_of(screened_rows(point), is_time_sliced)) {
      point.index = found->second;
      done[point.index] = true;
      indices.erase(found);
      kept.push_back(std::move(point));
    }
  }
  earlier_ = {};
  if (screened_rows_kept < screened_rows_read_) discarded = std::max<std::size_t>(discarded, 1);
  if (discarded > 0) keep_copy(path_, discarded);
  replace_file(header, kept);
  return done;
}

// The draft has one name and is locked, so only one run at a time can come to rename it. Its lock
// then passes to the results file with the name.
void Writer::replace_file(const Header& header, const std::vector<Point>& points) {
  const std::string name = path_.string();
  std::error_code ignored;
  const fs::path target = file_ ? fs::canonical(path_) : path_;  // a link stays a link
  const fs::path draft = target.string() + ".draft~";
  Descriptor file = open_locked(draft, O_CREAT, path_);
  try {
    if (!file_ && fs::exists(path_, ignored)) throw taken(path_);
    if (ftruncate(file.get(), 0) != 0) throw_errno("cannot write " + name);
    const auto write = [&](const std::string& line) { write_all(file.get(), line, name); };
    const bool keeps_results = !points.empty() || !screening_.empty();
    write(to_line(header));
    for (auto& record : std::exchange(screening_, {}))
      write_in_short_lines(std::move(record), write);
    for (const Point& point : points) write(to_line(point));
    if ((keeps_results && fsync(file.get()) != 0) || rename(draft.c_str(), target.c_str()) != 0) {
      throw_errno("cannot write " + name);
    }
  } catch (...) {
    fs::remove(draft, ignored);
    throw;
  }
  file_ = std::move(file);
}

fs::path Writer::find_file() const {
  const fs::path held = fmt::format("/proc/self/fd/{}", file_.get());
  std::error_code absent;
  for (const fs::path& name : {path_, fs::read_symlink(held, absent)}) {
    if (fs::equivalent(held, name, absent)) return name;
  }
  fs::path copy = path_;
  for (int i = 1; fs::exists(copy); ++i) copy = fmt::format("{}.{}", path_.string(), i);
  write_file(copy, read_file(held));
  return copy;
}

void Writer::append_line(const std::string& line) {
  const off_t size_bytes = lseek(file_.get(), 0, SEEK_END);
  try {
    write_all(file_.get(), line, path_.string());
    has_appended_ = true;
  } catch (const MachineError& error) {
    // Should this fail too, readers drop the cut line.
    [[maybe_unused]] const int failed = ftruncate(file_.get(), size_bytes);
    // Once a line is saved, the run itself says how to resume.
    if (has_appended_)
      throw MachineError(fmt::format("{}; the finished points are saved", error.what()));
    throw MachineError(fmt::format("{}; then run again with --out {} --resume", error.what(),
                                   shell_word(path_.string())));
  }
}

}  // namespace gpuexp::results
