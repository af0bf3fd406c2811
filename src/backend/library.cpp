#include "backend/library.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/statvfs.h>

#include <map>
#include <set>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace gpuexp::backend {
namespace {

// Maps a module's file and an instance to the handle.
std::map<std::pair<std::string, std::size_t>, void*>& loaded_libraries() {
  static std::map<std::pair<std::string, std::size_t>, void*> handles;
  return handles;
}

// Symbols are bound lazily, since a function that is never called may be defined nowhere.
void* load_library(const fs::path& file) {
  if (void* handle = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL)) return handle;
  if (struct statvfs disk{}; statvfs(file.c_str(), &disk) == 0 && (disk.f_flag & ST_NOEXEC) != 0)
    throw MachineError(
        fmt::format("the compile cache, {}, is on a file system that is mounted noexec; set "
                    "XDG_CACHE_HOME to a folder elsewhere",
                    cache_directory().string()));
  const std::string reason = dlerror();
  const char* advice = "put the folder of any missing library in LD_LIBRARY_PATH";
  if (contains(reason, "undefined symbol"))
    advice =
        "list the file that defines it after the first, as in `source: [a.cu, b.cpp]`, or link its "
        "library, as in `flags: [-lNAME]`";
  if (contains(reason, "zero-fill"))
    advice = "a static or __device__ array in its source is too large, so shrink it";
  throw Crash(fmt::format("cannot be loaded: {}; {}", reason, advice));
}

// The dynamic loader takes a file only once, so every later instance comes from a copy. No library
// is unloaded, because CUDA may still use it.
void* handle_of(const Location& location) {
  static std::set<std::string> used_files;
  void*& handle = loaded_libraries()[{location.module, location.instance}];
  if (handle != nullptr) return handle;
  if (used_files.insert(location.module).second) return handle = load_library(location.module);
  const ScratchDirectory scratch(fs::path(location.module).parent_path());
  std::error_code deleted;  // loading then fails, and the module is built again
  fs::copy_file(location.module, scratch.path() / "module", deleted);
  return handle = load_library(scratch.path() / "module");
}

template <class Function>
Function* exported(const Location& location) {
  return reinterpret_cast<Function*>(find_in_library(location, location.symbol));
}

}  // namespace

void* find_in_library(const Location& library, const std::string& symbol) {
  return dlsym(handle_of(library), symbol.c_str());
}

void forget_host_libraries() {
  std::erase_if(loaded_libraries(), [](const auto& each) { return each.first.second > 0; });
}

std::optional<bool> call_in_library(const Location& function, void** arguments) {
  try {
    const int result = exported<int(void**)>(function)(arguments);
    return result < 0 ? std::nullopt : std::optional(result > 0);
  } catch (const Crash&) {
    throw;
  } catch (const std::exception& error) {
    throw Crash(fmt::format("threw an exception: {}; mend that in its C++, or check its `args`",
                            error.what()));
  }
}

void* address_in_library(const Variable& variable) {
  const Location& location = variable.location;
  if (!location.symbol.empty()) return exported<void*()>(location)();
  link_map* map = nullptr;
  dlinfo(handle_of(location), RTLD_DI_LINKMAP, &map);
  return reinterpret_cast<void*>(map->l_addr + location.offset);  // NOLINT(*-int-to-ptr)
}

}  // namespace gpuexp::backend
