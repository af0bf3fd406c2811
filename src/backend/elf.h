#pragma once

#include <elf.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gpuexp::backend {

// Reads the symbols of a cubin or a shared library. The file is trusted to be a compiler's output.
class Elf {
 public:
  struct Symbol : Elf64_Sym {
    std::string name;
  };

  explicit Elf(std::string bytes);

  const std::vector<Symbol>& symbols() const { return symbols_; }
  const Elf64_Shdr& section_of(const Symbol& symbol) const { return sections_.at(symbol.st_shndx); }

  std::string_view name_of(const Elf64_Shdr& section) const;

  // Both lookups return the first symbol whose name equals or contains `text`, or throw
  // MachineError.
  const Symbol& named(std::string_view text) const { return find(text, true); }
  const Symbol& containing(std::string_view text) const { return find(text, false); }

  std::string_view bytes_of(const Symbol& symbol) const;

  // Returns the named section's contents, or "" if there is no such section.
  std::string_view section_bytes(std::string_view name) const;

  // Returns the symbols that the cubin section of `holder` refers to, by offset in the section.
  std::map<std::uint64_t, const Symbol*> references_from(const Symbol& holder) const;

 private:
  const Symbol& find(std::string_view text, bool whole_name) const;
  template <class T>
  T read(std::uint64_t offset) const;

  std::string bytes_;
  std::vector<Elf64_Shdr> sections_;
  std::vector<Symbol> symbols_;
};

}  // namespace gpuexp::backend
