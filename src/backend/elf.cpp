#include "backend/elf.h"

#include <algorithm>

#include "support/error.h"

namespace gpuexp::backend {

template <class T>
T Elf::read(std::uint64_t offset) const {
  T value{};
  bytes_.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  return value;
}

Elf::Elf(std::string bytes) : bytes_(std::move(bytes)) {
  const auto header = read<Elf64_Ehdr>(0);
  for (std::uint64_t i = 0; i < header.e_shnum; ++i)
    sections_.push_back(read<Elf64_Shdr>(header.e_shoff + i * header.e_shentsize));
  for (const Elf64_Shdr& table : sections_) {
    if (table.sh_type != SHT_SYMTAB) continue;
    const std::uint64_t names = sections_.at(table.sh_link).sh_offset;
    for (std::uint64_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = read<Elf64_Sym>(table.sh_offset + at);
      symbols_.push_back({symbol, &bytes_.at(names + symbol.st_name)});
    }
  }
}

const Elf::Symbol& Elf::find(std::string_view text, bool whole_name) const {
  for (const Symbol& symbol : symbols_) {
    const bool matches = whole_name ? symbol.name == text : symbol.name.find(text) != text.npos;
    if (matches && ELF64_ST_TYPE(symbol.st_info) != STT_SECTION) return symbol;
  }
  throw MachineError(
      "the compiler's output lacks gpuexp's symbol " + std::string(text) +
      "; remove any `flags` that strip or hide symbols, or else report this as a bug in gpuexp");
}

std::string_view Elf::name_of(const Elf64_Shdr& section) const {
  const Elf64_Shdr& names = sections_.at(read<Elf64_Ehdr>(0).e_shstrndx);
  return &bytes_.at(names.sh_offset + section.sh_name);
}

std::string_view Elf::bytes_of(const Symbol& symbol) const {
  const Elf64_Shdr& section = section_of(symbol);
  if (section.sh_type == SHT_NOBITS) return {};
  return std::string_view(bytes_).substr(section.sh_offset + symbol.st_value - section.sh_addr,
                                         symbol.st_size);
}

std::string_view Elf::section_bytes(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, [&](const auto& s) { return name_of(s); });
  if (found == sections_.end() || found->sh_type == SHT_NOBITS) return {};
  return std::string_view(bytes_).substr(found->sh_offset, found->sh_size);
}

std::map<std::uint64_t, const Elf::Symbol*> Elf::references_from(const Symbol& holder) const {
  std::map<std::uint64_t, const Symbol*> references;
  for (const Elf64_Shdr& table : sections_) {
    const bool relocates = table.sh_type == SHT_REL || table.sh_type == SHT_RELA;
    if (!relocates || table.sh_info != holder.st_shndx) continue;
    for (std::uint64_t at = 0; at < table.sh_size; at += table.sh_entsize) {
      const auto relocation = read<Elf64_Rel>(table.sh_offset + at);  // A Rela has the same start.
      references[relocation.r_offset] = &symbols_.at(ELF64_R_SYM(relocation.r_info));
    }
  }
  return references;
}

}  // namespace gpuexp::backend
