// What Python expressions need compiled, and their binding.
#pragma once

#include <optional>

#include "compile/modules.h"

namespace gpuexp::compile {

// runtime/gpuexp/host.h gives every library this function, so an extension is built for it.
inline constexpr auto extension_entry = "gpuexp_take_error";

// runtime/python/extensions.py runs gpuexp with this argument and a request, for `load_inline`.
// The request and the reply are JSON.
inline constexpr auto build_extension_argument = "--build-extension";
std::string build_extension(const std::string& request);

// If the call's source is a PyTorch extension, gives a host call that gets the extension built.
std::optional<plan::Call> extension_of(const plan::Call& call);

// Whether the compiler failed for want of PyTorch's headers, or Python's.
bool lacks_torch(const backend::Module& module);

// Returns the reason why a file with those headers cannot be compiled for the device, or "".
std::string why_no_extensions(const DeviceTraits& device, const backend::Toolchain& toolchain);

// A first call may compile and autotune, so a Python call may take many times the timeout.
inline double python_call_limit_s(const Sampling& sampling) { return 30 * sampling.timeout_s; }

// `extension` is the bound call that `extension_of` gave, if it gave one.
Call bind_python(const plan::Call& call, const plan::Point& point, Fingerprints& fingerprints,
                 bool is_timed, Call extension);

// Returns a path in a form that two machines agree on: relative to the cache if it is in there, as
// a revision's sources are, and otherwise to the folder of the experiment's file.
std::string portable_path(const fs::path& path, const plan::Point& point);

// Throws InputError where a later step would need a copy of a returned tensor.
void refuse_timed_copies(std::span<const plan::Call> steps);

}  // namespace gpuexp::compile
