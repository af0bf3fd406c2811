// Recognises the files that would otherwise be misread as raw elements.
#pragma once

#include <string_view>

namespace gpuexp::plan {

// Throws InputError, with no position, if the file's `start` and lower-case `extension` show a
// known format. A file for 8-bit elements (`as_bytes`) may be prose, or anything if named .raw.
void refuse_other_formats(std::string_view start, std::string_view extension, bool as_bytes);

}  // namespace gpuexp::plan
