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
#include "results/file.h"
#include "results/judge.h"
#include "support/error.h"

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

void keep_copy(const fs::path& path, std::size_t strays) {
  fs::path copy;
  for (int i = 1; copy.empty() || fs::exists(copy); ++i) {
    copy = fmt::format("{}.{}.old", path.string(), i);
  }
  write_file(copy, read_file(path));
  fmt::print(stderr,
             "{} has results that have changed or that this run leaves out, at {} of its points; "
             "it is kept as {}\n",
             path.string(), strays, copy.string());
}

// A line is held whole while it is read or written.
void add_in_short_lines(Point heats, std::vector<Point>& lines) {
  constexpr std::size_t most_rows = 256;
  std::vector<Row> rows = std::exchange(heats.heats->rows, {});
  for (std::size_t k = 0; k < rows.size(); ++k) {
    if (k % most_rows == 0) lines.push_back(heats);
    for (Heats::Family& family : heats.heats->families) family.spent_s = 0;
    lines.back().heats->rows.push_back(std::move(rows[k]));
  }
}

}  // namespace

Writer::Writer(fs::path path, bool resume) : path_(std::move(path)) {
  std::error_code ignored;  // access says it better
  const fs::path folder = fs::absolute(path_).parent_path();
  fs::create_directories(folder, ignored);
  if (access((folder / ".").c_str(), W_OK) != 0) throw_errno("cannot write " + path_.string());
  if (!fs::exists(path_, ignored)) return;
  if (!fs::is_regular_file(path_)) {
    throw InputError(fmt::format("{} is not a plain file; give another --out", path_.string()));
  }
  if (!resume) {
    throw InputError(fmt::format(
        "{} exists, and is never overwritten; add --resume to complete it, or give another --out",
        path_.string()));
  }
  file_ = open_locked(path_, 0, path_);
  if (fs::is_empty(path_)) return;
  std::vector<std::string> warnings;
  earlier_ = read_apart(path_, heats_, warnings);
  for (const Point& point : heats_) heat_rows_read_ += point.heats->rows.size();
  if (!warnings.empty()) {
    fmt::print(stderr, "{} ends in a cut line; that point is measured again\n", path_.string());
  }
}

std::vector<bool> Writer::begin(const Header& header, const std::vector<std::string>& identities) {
  std::vector<bool> done(identities.size());
  if (!earlier_) {
    replace_file(header, {});
    return done;
  }
  const DeviceInfo& before = earlier_->header.device;
  if (before.name != header.device.name || before.traits != header.device.traits) {
    throw InputError(fmt::format(
        "{} was measured on another device ({}, not {}); resume it there, or give another --out",
        path_.string(), before.name, header.device.name));
  }
  std::unordered_multimap<std::string_view, std::size_t> places;
  for (std::size_t i = header.shard.index; i < identities.size(); i += header.shard.count) {
    places.emplace(identities[i], i);
  }
  std::vector<Point> kept;
  std::size_t heat_rows_kept = 0;
  for (Point& point : std::exchange(heats_, {})) {
    heat_rows_kept += point.heats->rows.size();
    add_in_short_lines(std::move(point), kept);
  }
  std::size_t strays = 0;
  for (Point& point : earlier_->points) {
    const auto place = places.find(point.identity);
    if (place == places.end()) {
      strays += std::ranges::any_of(point.rows, is_timed) ? 1 : 0;
    } else if (!point.reference_failed && std::ranges::none_of(point.rows, has_failed)) {
      point.index = place->second;
      done[point.index] = true;
      places.erase(place);
      kept.push_back(std::move(point));
    }
  }
  earlier_.reset();
  if (heat_rows_kept < heat_rows_read_) strays = std::max<std::size_t>(strays, 1);
  if (strays > 0) keep_copy(path_, strays);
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
    write_all(file.get(), to_line(header), name);
    for (const Point& point : points) write_all(file.get(), to_line(point), name);
    if ((!points.empty() && fsync(file.get()) != 0) || rename(draft.c_str(), target.c_str()) != 0) {
      throw_errno("cannot write " + name);
    }
  } catch (...) {
    fs::remove(draft, ignored);
    throw;
  }
  file_ = std::move(file);
}

void Writer::append(const Point& point) {
  const off_t size_bytes = lseek(file_.get(), 0, SEEK_END);
  try {
    write_all(file_.get(), to_line(point), path_.string());
    has_appended_ = true;
  } catch (const MachineError& error) {
    // Should this fail too, readers drop the cut line.
    [[maybe_unused]] const int failed = ftruncate(file_.get(), size_bytes);
    throw MachineError(fmt::format(
        "{}; the finished points are saved: make room, then add --resume", error.what()));
  }
}

}  // namespace gpuexp::results
