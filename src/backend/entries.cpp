#include "backend/entries.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "runtime/gpuexp/type_layout.h"
#include "support/cpp_tokens.h"
#include "support/signature.h"
#include "support/text.h"

namespace gpuexp::backend {
namespace {

std::optional<ElementType> element_type_of(const TypeLayout& layout) {
  using enum ElementType;
  const int width = std::countr_zero<std::uint64_t>(layout.scalar_bytes);
  switch (layout.scalar) {
    case TypeLayout::signed_integer:
      return std::array{int8, int16, int32, int64}.at(width);
    case TypeLayout::unsigned_integer:
    case TypeLayout::boolean:
      return std::array{uint8, uint16, uint32, uint64}.at(width);
    case TypeLayout::ieee:
      return std::array{half, float32, float64}.at(width - 1);
    case TypeLayout::brain_float:
      return bfloat16;
    case TypeLayout::e4m3:
      return fp8_e4m3;
    case TypeLayout::e5m2:
      return fp8_e5m2;
    default:
      return std::nullopt;
  }
}

// gpuexp::types<id, Types...> has the types' names in its symbol and their layouts in its bytes.
std::vector<Type> types_of(const Elf& elf, int id) {
  const Elf::Symbol& symbol = elf.containing(fmt::format("6gpuexp5typesILi{}E", id));
  const std::vector<Token> tokens = tokenize(demangle(symbol.name));
  const TokenList names(Tokens(tokens).subspan(std::min(index_of(tokens, "<") + 1, tokens.size())));
  std::vector<Type> types(symbol.st_size / sizeof(TypeLayout) - 1);
  for (std::size_t k = 0; k < types.size(); ++k) {
    TypeLayout layout{};
    elf.bytes_of(symbol).copy(reinterpret_cast<char*>(&layout), sizeof layout, k * sizeof layout);
    types[k] = {static_cast<Type::Form>(layout.form),
                element_type_of(layout),
                layout.scalar == TypeLayout::boolean,
                layout.size_bytes,
                layout.align_bytes,
                k + 1 < names.items.size() ? text_of(names.items[k + 1]) : "?"};
  }
  return types;
}

}  // namespace

Module read_entries(const Elf& elf, const Exports& exports,
                    const std::function<std::optional<Location>(int)>& locate) {
  Module module;
  int id = 0;
  for (const std::string& name : exports.functions) {
    if (const auto location = is_mangled(name) ? std::nullopt : locate(id))
      module.entries[name] = {*location, types_of(elf, id)};
    ++id;
  }
  for (const std::string& name : exports.symbols) {
    if (const auto location = locate(id)) {
      const Type& type = module.symbols[name] = types_of(elf, id).front();
      module.variables.push_back(
          {*location, name, type.element.value_or(ElementType::uint8), type.size_bytes});
    }
    ++id;
  }
  return module;
}

Module read_library(const Elf& elf, const Exports& exports, const fs::path& home) {
  return read_entries(elf, exports, [&](int id) {
    return Location{.module = home, .symbol = fmt::format("gpuexp_use_{}", id)};
  });
}

bool is_users_variable(const Elf& elf, const Elf::Symbol& symbol) {
  const int type = ELF64_ST_TYPE(symbol.st_info);
  const bool defined = symbol.st_shndx != SHN_UNDEF && symbol.st_shndx < SHN_LORESERVE;
  if (type != STT_OBJECT || !defined || symbol.st_size == 0) return false;
  const auto has = [&](const char* part) { return contains(symbol.name, part); };
  const auto starts = [&](const char* prefix) { return symbol.name.starts_with(prefix); };
  // The names rule out gpuexp's variables, and the compiler's string literals, tables and guards.
  // Relocatable code has a prefix on its static variables.
  const std::string_view section = elf.name_of(elf.section_of(symbol));
  return is_any(section, {".nv.global", ".nv.global.init", ".data", ".bss"}) &&
         std::ranges::none_of(std::array{"gpuexp", "$", ".", "cuda_device_runtime"}, has) &&
         (starts("__nv_static_") ||
          std::ranges::none_of(std::array{"__cuda", "cudartError", "__CNPRT", "__nv_", "__unnamed",
                                          "__dso_handle", "__TMC_END", "_ZGV", "_ZSt"},
                               starts));
}

}  // namespace gpuexp::backend
