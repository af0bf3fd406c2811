// What the passes over PTX share: following its source lines, and replacing its statements.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>

#include "backend/cuda/code/accesses.h"

namespace gpuexp::backend::cuda {

// The source file that a `.file` directive or a line marker names.
struct NamedFile {
  std::string path;
  bool is_users = true;  // A library's inlined code is attributed to the line that calls it.
};
using FindFile = std::function<NamedFile(std::string_view)>;

// A pass ends each instruction that only serves its edits with this, so that it is not counted.
inline constexpr std::string_view added_mark = "/*added*/;";

class PtxEditor {
 public:
  // The innermost line in a user's file that an instruction comes from, or else the outermost line.
  struct Place {
    std::string path;
    int line = 0;
    std::string name;  // the opcode, and how many of the line's instructions had it before
  };

  PtxEditor(std::string_view ptx, const FindFile& find_file);

  std::span<const Statement> statements() const { return statements_; }

  // Whether the statement is in the body of a function other than a probe.
  bool is_users(const Statement& statement) const { return places_.contains(&statement); }
  const Place& place_of(const Statement& statement) const { return places_.at(&statement); }

  // Returns code that sets a 64-bit register to the access's address, less its offset.
  std::string load_base(std::string_view into, const MemoryAccess& access) const;

  // Statements must be replaced in their order.
  void replace(const Statement& statement, std::string_view with);
  std::string text() && { return std::move(text_.append(ptx_.substr(copied_))); }

 private:
  struct SourceLine {
    const NamedFile* file = nullptr;
    int line = 0;
  };

  void follow(const Statement& loc);

  std::string_view ptx_;
  std::vector<Statement> statements_;
  std::map<std::string_view, NamedFile> files_;  // by their numbers
  std::map<std::array<std::string_view, 3>, SourceLine> lines_seen_;
  SourceLine current_line_;
  std::map<const Statement*, Place> places_;
  std::set<std::string_view> variables_;
  std::string text_;
  std::size_t copied_ = 0;
};

// Returns the name that a directive declares in shared, global or constant memory, or "".
std::string_view variable_declared_by(const Statement& directive);

}  // namespace gpuexp::backend::cuda
