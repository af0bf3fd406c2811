#include "support/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>

#include "support/error.h"
#include "support/process.h"

namespace gpuexp {

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

fs::path temporary_directory() {
  std::error_code missing;
  const std::string given = fs::canonical(environment("TMPDIR"), missing);
  const bool usable =
      access(given.c_str(), W_OK) == 0 && given.find_first_of("`$\\\"\n") == std::string::npos;
  return usable ? given : "/tmp";
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    throw MachineError(
        fmt::format("cannot write in {}: {}", folder.string(), explain_errno(error.value())));
}

ScratchDirectory::ScratchDirectory(const fs::path& parent) {
  make_folder(parent);
  std::string name = parent / "gpuexp-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw_errno("cannot write in " + parent.string());
  path_ = name;
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

FileStamp stamp_of(const fs::path& path) {
  struct stat file{};
  stat(path.c_str(), &file);
  return {file.st_ino, file.st_ctim.tv_sec * 1'000'000'000 + file.st_ctim.tv_nsec};
}

std::int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string read_file(const fs::path& path, std::size_t limit_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (bytes.size() < limit_bytes) {
    const std::size_t wanted = std::min(chunk.size(), limit_bytes - bytes.size());
    const ssize_t count = file ? read(file.get(), chunk.data(), wanted) : -1;
    if (count == 0) break;
    if (count < 0) {
      throw InputError(fmt::format("cannot read {}: {}", path.string(), explain_errno(errno)));
    }
    bytes.append(chunk.data(), count);
  }
  return bytes;
}

void write_all(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0) throw_errno(fmt::format("cannot write {}", name));
    bytes.remove_prefix(count);
  }
}

void write_file(const fs::path& path, std::string_view bytes) {
  // A rename would replace /dev/null, a pipe or a symbolic link with a plain file.
  const bool in_place = fs::is_other(path);
  const fs::path target = in_place ? path : fs::weakly_canonical(fs::absolute(path));
  const fs::path draft =
      in_place ? path.string() : fmt::format("{}.{}~", target.string(), gettid());
  if (!in_place) make_folder(target.parent_path());
  try {
    const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!file) throw_errno("cannot write " + path.string());
    write_all(file.get(), bytes, path.string());
    if (!in_place && rename(draft.c_str(), target.c_str()) != 0) {
      throw_errno("cannot write " + path.string());
    }
  } catch (const MachineError&) {
    if (std::error_code ignored; !in_place) fs::remove(draft, ignored);
    throw;
  }
}

static fs::path given_program_directory;

fs::path program_directory() {
  if (!given_program_directory.empty()) return given_program_directory;
  return fs::read_symlink("/proc/self/exe").parent_path();
}

void set_program_directory(fs::path folder) { given_program_directory = std::move(folder); }

fs::path data_directory() {
  const fs::path beside = program_directory();
  for (const fs::path& root : {beside, beside.parent_path()}) {  // a build tree, an installation
    if (fs::exists(root / "share/gpuexp/runtime")) return root / "share/gpuexp";
  }
  throw MachineError("share/gpuexp is not beside " + beside.string() +
                     "; if you copied the program there, link to the original with `ln -sf` "
                     "instead, or else install gpuexp again");
}

void throw_cache_keeps_disappearing() {
  throw MachineError(fmt::format(
      "the compiled code keeps disappearing from {}; set XDG_CACHE_HOME to a folder that nothing "
      "else cleans, and run again",
      cache_directory().string()));
}

fs::path cache_directory() {
  if (const fs::path cache = environment("XDG_CACHE_HOME"); !cache.empty()) {
    return fs::absolute(cache) / "gpuexp";
  }
  if (const fs::path home = environment("HOME"); !home.empty()) {
    return fs::absolute(home) / ".cache/gpuexp";
  }
  // Code is loaded from the cache, so no other user may own or write the folder.
  fs::path own = temporary_directory() / fmt::format("gpuexp-cache-{}", geteuid());
  mkdir(own.c_str(), 0700);
  struct stat found{};
  if (lstat(own.c_str(), &found) != 0 || found.st_uid != geteuid() || (found.st_mode & 077) != 0) {
    throw MachineError(
        fmt::format("the compile cache cannot be in {}, which is not a private folder; set HOME or "
                    "XDG_CACHE_HOME to a folder of your own",
                    own.string()));
  }
  return own;
}

std::vector<fs::path> files_in(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files;
  std::error_code unreadable;
  for (const fs::directory_entry& file : fs::directory_iterator(folder, unreadable)) {
    if (file.path().extension() == extension) files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace gpuexp
