// What a reader must know before trusting a row, in any format.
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

  Cell cell() const {
    return {text, kind == Kind::code || kind == Kind::waste ? Style::dim : Style::warning,
            kind == Kind::compiler};
  }
  auto operator<=>(const Note&) const = default;
};
using Notes = std::vector<Note>;

// For each row: why it failed (which may take several lines), that it is unchecked, `removed` or
// `identical` to another, that its work differs from its baseline's, and every doubt on its time.
std::vector<Notes> notes(const results::Point& point, const results::Judgement& judgement);

// Likewise for a member that went no further than its heat.
Notes notes_on_screened_row(const results::Point& point, const results::Row& row);

// Whether both have kernels, and those have the same machine code.
bool same_code(const results::Row& a, const results::Row& b);

}  // namespace gpuexp::report
