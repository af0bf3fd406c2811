// Validates tensor maps and textures against CUDA's rules before anything runs.
#pragma once

#include "plan/context.h"

namespace gpuexp::plan {

// The handle views `buffer` from element `offset`. Throws CudaRuleError, which names the rule.
Handle resolve_handle(const config::Argument& given, const Buffer& buffer, std::int64_t offset,
                      const Context& context);

// Describes the handle with all its resolved fields. `address` is text such as "in + 16".
std::string describe(const Handle& handle, std::string_view address);

}  // namespace gpuexp::plan
