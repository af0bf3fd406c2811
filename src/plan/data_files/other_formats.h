// Tells raw elements from the files that only look like them to a reader that asks nothing.
#pragma once

#include <string_view>

namespace gpuexp::plan {

// Throws InputError, with no position, if a file that has this `start` and lower-case `extension`
// is in a known format. One that is to fill a buffer of single bytes may be prose, and may be
// anything if it is named .raw.
void refuse_other_formats(std::string_view start, std::string_view extension, bool as_bytes);

}  // namespace gpuexp::plan
