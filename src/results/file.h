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

// One line, with its newline. Bytes that are not UTF-8 become U+FFFD, and NaN or infinity null.
std::string to_line(const Header& header);
std::string to_line(const Point& point);
std::string to_line(const ScreeningRecord& record);

// A line that is sound, but means nothing to this version.
struct FromNewerVersion : InputError {
  using InputError::InputError;
};

// These throw InputError.
Header parse_header(std::string_view line);
std::variant<Point, ScreeningRecord> parse_line(std::string_view line);

// Merges the files, which must be of one plan and one device model. Of two lines for one point the
// last counts, and a cut last line is dropped with a warning. A point's screening records are
// merged into its `screening`. Throws InputError.
Results read(const std::vector<fs::path>& paths, std::vector<std::string>& warnings);

// As `read`, but each point's merged screening records go into `screening` instead.
Results read_apart(const fs::path& path, std::vector<ScreeningRecord>& screening,
                   std::vector<std::string>& warnings);

// As `read`, for the text of one file.
Results parse(std::string_view text, const std::string& name);

}  // namespace gpuexp::results
