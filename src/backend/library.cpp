#include "backend/library.h"

#include <dlfcn.h>
#include <link.h>

#include <map>

#include "support/files.h"

namespace gpuexp::backend {
namespace {

std::map<std::string, void*> library_handles;  // null for a library that was forgotten

// Symbols are bound lazily, since a function that is never called may be defined nowhere.
void* load_library(const fs::path& file) {
  if (void* handle = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL)) return handle;
  throw Crash(std::string("cannot be loaded: ") + dlerror());
}

void* handle_of(const std::string& module) {
  const auto [found, is_new] = library_handles.try_emplace(module);
  void*& handle = found->second;
  if (is_new) {
    handle = load_library(module);
  } else if (handle == nullptr) {
    // CUDA may still use the old library, and the loader loads each file only once.
    const ScratchDirectory scratch;
    fs::copy_file(module, scratch.path() / "module");
    handle = load_library(scratch.path() / "module");
  }
  return handle;
}

}  // namespace

void* find_in_library(const std::string& module, const std::string& symbol) {
  return dlsym(handle_of(module), symbol.c_str());
}

void forget_library(const std::string& module) { library_handles[module] = nullptr; }

void call_in_library(const Location& function, void** arguments) {
  try {
    reinterpret_cast<void (*)(void**)>(find_in_library(function.module, function.symbol))(
        arguments);
  } catch (const Crash&) {
    throw;
  } catch (const std::exception& error) {
    throw Crash(std::string("threw an exception: ") + error.what());
  }
}

void* address_in_library(const Variable& variable) {
  const Location& location = variable.location;
  if (!location.symbol.empty())
    return reinterpret_cast<void* (*)()>(find_in_library(location.module, location.symbol))();
  link_map* map = nullptr;
  dlinfo(handle_of(location.module), RTLD_DI_LINKMAP, &map);
  return reinterpret_cast<void*>(map->l_addr + location.offset);  // NOLINT(*-int-to-ptr)
}

}  // namespace gpuexp::backend
