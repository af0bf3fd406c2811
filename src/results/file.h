// The results file: JSON Lines, a header and then one line per point. docs/outputs.md lists its
// keys.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "results/results.h"
#include "support/error.h"
#include "support/files.h"

namespace gpuexp::results {

// Returns one line with its newline. Invalid UTF-8 becomes U+FFFD, and NaN or infinity null.
std::string to_line(const Header& header);
std::string to_line(const Point& point);
std::string to_line(const ScreeningRecord& record);

// Thrown for a well-formed line that only a newer gpuexp understands.
struct FromNewerVersion : InputError {
  using InputError::InputError;
};

// Both parsers throw InputError.
Header parse_header(std::string_view line);
std::variant<Point, ScreeningRecord> parse_line(std::string_view line);

// Merges the files, which must be of one plan and one device model. Of two lines for one point, the
// last counts. A truncated last line is dropped with a warning. A point's screening batches are
// merged, and attached to its final comparison if it has one. Throws InputError.
Results read(const std::vector<fs::path>& paths, std::vector<std::string>& warnings);

// Like `read`, but returns each point's merged screening batches separately.
Results read_with_screening(const fs::path& path, std::vector<ScreeningRecord>& screening,
                            std::vector<std::string>& warnings);

// Like `read`, for the text of one file.
Results parse(std::string_view text, const std::string& name);

}  // namespace gpuexp::results
