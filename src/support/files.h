#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gpuexp {

namespace fs = std::filesystem;

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();
  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

// Returns TMPDIR, or /tmp if TMPDIR is not writable or has shell metacharacters. nvcc passes the
// name of its working folder to a shell.
fs::path temporary_directory();

// Creates the folder and its parents, unless it exists. Throws MachineError.
void make_folder(const fs::path& folder);

// Creates a new folder. The destructor removes the folder and its contents.
class ScratchDirectory {
 public:
  explicit ScratchDirectory(const fs::path& parent = temporary_directory());
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();
  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// A file's stamp changes whenever the file is written or replaced.
struct FileStamp {
  std::uint64_t inode = 0;
  std::int64_t changed_ns = 0;
  bool operator==(const FileStamp&) const = default;
};
FileStamp stamp_of(const fs::path& path);
std::int64_t now_ns();  // by the clock that `changed_ns` is from

// Reads at most `limit_bytes`. Throws InputError.
std::string read_file(const fs::path& path, std::size_t limit_bytes = std::string::npos);

// Throws MachineError, whose message calls the file `name`.
void write_all(int fd, std::string_view bytes, std::string_view name);

// Writes the file atomically, and creates its folder if needed. Throws MachineError.
void write_file(const fs::path& path, std::string_view bytes);

// Returns the folder of gpuexp's executable. A library that another program loads must set it.
fs::path program_directory();
void set_program_directory(fs::path folder);

// These functions return share/gpuexp and lib/gpuexp. Both are found from the executable's path, so
// that an installation can be moved.
fs::path data_directory();
inline fs::path library_directory() {
  return data_directory().parent_path().parent_path() / "lib/gpuexp";
}

// Returns gpuexp's folder under XDG_CACHE_HOME or HOME, or else a private temporary folder.
fs::path cache_directory();

// Code that is deleted from the cache during a run is built again, but only so often.
constexpr int max_rebuilds = 3;
[[noreturn]] void throw_cache_keeps_disappearing();

// Returns the folder's files that have the extension, sorted by name.
std::vector<fs::path> files_in(const fs::path& folder, std::string_view extension);

}  // namespace gpuexp
