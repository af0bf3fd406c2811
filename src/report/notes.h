// The warnings and remarks on each row, for every output format.
#pragma once

#include <string>
#include <vector>

#include "report/grid.h"
#include "results/judge.h"

namespace gpuexp::report {

struct Note {
  enum class Kind { failure, compiler, check, code, comparison, timing, waste };
  Kind kind = Kind::failure;
  std::string text;
  std::string_view code;  // a stable name for programs; docs/json.md lists them

  Cell cell() const {
    return {text, kind == Kind::code || kind == Kind::waste ? Style::dim : Style::warning,
            kind == Kind::compiler};
  }
  auto operator<=>(const Note&) const = default;
};
using Notes = std::vector<Note>;

// Returns each row's notes: why it failed (which may take several lines), whether it is unchecked,
// `removed` or `identical` to another, how its work differs from its baseline's, and warnings about
// its time.
std::vector<Notes> notes(const results::Point& point, const results::Judgement& judgement);

// Returns the notes for a member that was screened but did not reach the final comparison.
Notes notes_on_screened_row(const results::Point& point, const results::Row& row);

// Whether both rows have kernels, and those have the same machine code.
bool same_code(const results::Row& a, const results::Row& b);

}  // namespace gpuexp::report
