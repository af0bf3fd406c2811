// A library that is preloaded into the compiler. It logs each path that the compiler tries to open
// for reading. `-MD` lists only the files that were found, and so misses a header that appears
// later, which `__has_include` may ask for or which may hide another.
#include <linux/fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdlib>
#include <cstring>

extern "C" int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const int mode = creates ? va_arg(rest, int) : 0;
  va_end(rest);
  const char* log_file = std::getenv("GPUEXP_OPEN_LOG");
  if (log_file != nullptr && (flags & O_ACCMODE) == O_RDONLY) {
    const long log = syscall(SYS_openat, AT_FDCWD, log_file, O_WRONLY | O_APPEND | O_CREAT, 0600);
    syscall(SYS_write, log, path, std::strlen(path) + 1);  // the NUL ends the entry
    syscall(SYS_close, log);
  }
  return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags | O_LARGEFILE, mode));
}

extern "C" int open64(const char* path, int flags, ...) __attribute__((alias("open")));
