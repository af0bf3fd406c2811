// The one spelling of each value in files, tables and messages.
#pragma once

#include <string>
#include <string_view>

#include "values/device_info.h"
#include "values/terms.h"

namespace gpuexp {

std::string_view name_of(Cache cache);
std::string_view name_of(DeviceKind kind);
std::string_view name_of(Relation relation);
std::string_view name_of(Status status);

std::string to_string(const Value& value);    // numbers in full, as short as is exact
std::string to_string(const Params& params);  // "n = 2^24, block = 256"
std::string to_string(const Dim3& size);      // "32x8x1"

// As `to_string`, but a large power of two reads "2^24".
std::string to_short_string(const Value& value);

}  // namespace gpuexp
