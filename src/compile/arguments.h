#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "compile/module.h"
#include "plan/point.h"

namespace gpuexp::compile {

// The bytes of each parameter of the entry, typed by its signature. `addresses` gives each
// buffer's. Throws InputError, which shows the signature, for any argument that does not fit.
std::vector<std::vector<std::byte>> lay_out_arguments(const plan::Call& call, const Entry& entry,
                                                      std::span<const plan::Buffer> buffers,
                                                      std::span<void* const> addresses);

// "in, out + 16, 4096".
std::string describe_arguments(std::span<const plan::Argument> arguments,
                               std::span<const plan::Buffer> buffers);

}  // namespace gpuexp::compile
