// What Python expressions need compiled, and their binding.
#pragma once

#include <optional>

#include "compile/modules.h"

namespace gpuexp::compile {

// If the call's source is a PyTorch extension, a call of a host function that brings it in.
std::optional<plan::Call> extension_of(const plan::Call& call);

// Of a `.py` file and all that it may import from its folder.
std::string hash_of_script(const fs::path& file);

// Whether the compiler failed for want of PyTorch's headers, or Python's.
bool lacks_torch(const backend::Module& module);

// Why a file with those headers cannot be compiled for the device, if so.
std::string why_no_extensions(const DeviceTraits& device);

// `extension` is the bound call that `extension_of` gave, if it gave one.
Call bind_python(const plan::Call& call, const Sampling& sampling, bool is_timed,
                 Call extension = {});

// Says in the rows that can run if the reference cannot, for want of PyTorch.
void note_missing_torch(std::span<const plan::Call> reference, const DeviceTraits& device,
                        Task& task);

// Throws InputError where a later step would need a copy of a returned tensor.
void refuse_timed_copies(std::span<const plan::Call> steps);

}  // namespace gpuexp::compile
