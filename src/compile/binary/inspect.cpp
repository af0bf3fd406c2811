#include "compile/binary/inspect.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "compile/binary/elf.h"
#include "compile/binary/instructions.h"
#include "compile/binary/listing.h"
#include "compile/nvcc.h"
#include "compile/toolchain.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/text.h"

namespace gpuexp::compile {
namespace {

// As runtime/gpuexp/entries.h lays it out.
struct StoredShape {
  enum Scalar : int { other, signed_integer, unsigned_integer, ieee, brain_float, boolean };
  Shape::Form form;
  Scalar scalar;
  std::int64_t scalar_bytes;
  std::int64_t size_bytes;
  std::int64_t align_bytes;

  std::optional<ElementType> element() const {
    using enum ElementType;
    const int width = std::countr_zero<std::uint64_t>(scalar_bytes);
    switch (scalar) {
      case signed_integer:
        return std::array{int8, int16, int32, int64}.at(width);
      case unsigned_integer:
        return std::array{uint8, uint16, uint32, uint64}.at(width);
      case ieee:
        return std::array{half, float32, float64}.at(width - 1);
      case brain_float:
        return bfloat16;
      case boolean:
        return uint8;
      default:
        return std::nullopt;
    }
  }
};

// Of "name<a, b<c, d>>", "a" and "b<c, d>".
std::vector<std::string> template_arguments(std::string_view text) {
  std::vector<std::string> arguments(1);
  int depth = 0;
  for (const char c : text.substr(0, text.rfind('>')).substr(text.find('<') + 1)) {
    depth += (c == '<' || c == '(' ? 1 : 0) - (c == '>' || c == ')' ? 1 : 0);
    if (c == ',' && depth == 0) {
      arguments.emplace_back();
    } else {
      arguments.back() += c;
    }
  }
  return arguments;
}

std::vector<Shape> shapes_of(const Elf& elf, int id) {
  const Elf::Symbol& symbol = elf.containing(fmt::format("6gpuexp6shapesILi{}E", id));
  const auto names = template_arguments(demangle(symbol.name));  // the id comes first
  std::vector<StoredShape> stored(symbol.st_size / sizeof(StoredShape) - 1);
  elf.contents(symbol).copy(reinterpret_cast<char*>(stored.data()),
                            stored.size() * sizeof(StoredShape));
  std::vector<Shape> shapes;
  shapes.reserve(stored.size());
  for (const StoredShape& s : stored) {
    const std::string name(shapes.size() + 1 < names.size() ? trim(names[shapes.size() + 1]) : "?");
    shapes.push_back(
        {s.form, s.element(), s.scalar == StoredShape::boolean, s.size_bytes, s.align_bytes, name});
  }
  return shapes;
}

// The number before `words` in ptxas's report on a kernel, or 0.
std::int64_t reported(std::string_view log, const std::string& kernel, std::string_view words) {
  log.remove_prefix(std::min(log.find("Function properties for " + kernel + '\n'), log.size()));
  log = log.substr(0, log.find('\n', log.find("Used ")));
  const std::size_t end = log.find(words);
  if (end == std::string_view::npos) return 0;
  return std::stoll(std::string(log.substr(log.rfind(' ', end - 1))));
}

class KernelFacts {
 public:
  KernelFacts(const fs::path& folder, std::string_view log)
      : log_(log),
        listing_(read_listing(folder / module_file, folder / ptx_file)),
        ptx_(read_ptx(read_file(folder / ptx_file))) {}

  CodeFacts of(const std::string& kernel, std::string_view machine_code) {
    return {.registers = static_cast<int>(reported(log_, kernel, " registers")),
            .shared_bytes = reported(log_, kernel, " bytes smem"),
            .local_bytes = reported(log_, kernel, " bytes stack frame"),
            .spill_bytes = reported(log_, kernel, " bytes spill stores") +
                           reported(log_, kernel, " bytes spill loads"),
            .hash = hash_of(machine_code),
            .removed = ptx_.kernels.contains(kernel) && has_no_effect(ptx_.kernels[kernel]),
            .instructions = count_instructions(listing_.kernels[kernel], listing_.read_from),
            .read_from = listing_.read_from};
  }

 private:
  std::string_view log_;
  Listing listing_;
  Listing ptx_;
};

bool is_kernel(const Elf::Symbol* symbol) {
  constexpr int cuda_entry = 0x10;
  return symbol != nullptr && (symbol->st_other & cuda_entry) != 0;
}

bool is_users_variable(const Elf& elf, const Elf::Symbol& symbol) {
  const int type = ELF64_ST_TYPE(symbol.st_info);
  const bool defined = symbol.st_shndx != SHN_UNDEF && symbol.st_shndx < SHN_LORESERVE;
  if (type != STT_OBJECT || !defined || symbol.st_size == 0) return false;
  const auto has = [&](const char* part) { return symbol.name.find(part) != std::string::npos; };
  const auto starts = [&](const char* prefix) { return symbol.name.starts_with(prefix); };
  const std::array writable{".nv.global", ".nv.global.init", ".data", ".bss"};
  // The names rule out gpuexp's own, and the compiler's string literals, tables and guards.
  return std::ranges::count(writable, elf.name_of(elf.section_of(symbol))) > 0 &&
         std::ranges::none_of(std::array{"gpuexp", "$", "."}, has) &&
         std::ranges::none_of(std::array{"__", "_ZGV", "_ZSt"}, starts);
}

// All that decides what a kernel does: its instructions, those of what it calls, its literals, and
// the module's tables, since two builds with other `defines` may differ in those alone.
std::string machine_code(const Elf& elf, const Elf::Symbol& kernel) {
  std::string code(elf.section_contents(".nv.constant2." + kernel.name));
  code += elf.section_contents(".nv.constant3");
  for (const Elf::Symbol& symbol : elf.symbols()) {
    if (is_users_variable(elf, symbol)) code += elf.contents(symbol);
  }
  std::vector<const Elf::Symbol*> functions{&kernel};
  for (std::size_t i = 0; i < functions.size(); ++i) {
    code += elf.contents(*functions[i]);
    for (const auto& [offset, target] : elf.references_from(*functions[i])) {
      const bool is_defined_function =
          ELF64_ST_TYPE(target->st_info) == STT_FUNC && target->st_shndx != SHN_UNDEF;
      if (!is_defined_function) {
        code += target->name;
      } else if (std::ranges::count(functions, target) == 0) {
        functions.push_back(target);
      }
    }
  }
  return code;
}

}  // namespace

Module inspect(const Unit& unit, const fs::path& folder, std::string_view log,
               const fs::path& home) {
  const Elf elf(read_file(folder / module_file));
  const bool cubin = unit.target == Target::cubin;
  const auto target_of = [&](int id) {
    const Elf::Symbol& entry = elf.named(fmt::format("gpuexp_entry_{}", id));
    return elf.references_from(entry)[entry.st_value + sizeof(void*)];
  };
  const auto exported = [&](int id) {
    return Location{home, false, fmt::format("gpuexp_use_{}", id)};
  };
  std::optional<KernelFacts> facts;
  if (cubin) facts.emplace(folder, log);

  Module module;
  int id = 0;
  for (const std::string& name : unit.functions) {
    if (!cubin) {
      module.entries[name] = {exported(id), shapes_of(elf, id)};
    } else if (const Elf::Symbol* kernel = target_of(id); is_kernel(kernel)) {
      module.entries[name] = {{home, true, kernel->name},
                              shapes_of(elf, id),
                              facts->of(kernel->name, machine_code(elf, *kernel))};
    }
    ++id;
  }
  for (const std::string& name : unit.symbols) {
    const Elf::Symbol* variable = cubin ? target_of(id) : nullptr;
    const Location location =
        variable != nullptr ? Location{home, true, variable->name} : exported(id);
    module.variables.push_back({location, name, shapes_of(elf, id++).front()});
  }
  // A host library's own variables are not on the device, and hold what it allocated.
  if (unit.target == Target::host_library) return module;
  for (const Elf::Symbol& symbol : elf.symbols()) {
    if (!is_users_variable(elf, symbol)) continue;
    const Location location =
        cubin ? Location{home, true, symbol.name}
              : Location{home, false, "", static_cast<std::int64_t>(symbol.st_value)};
    module.variables.push_back({location,
                                demangle(symbol.name),
                                {.size_bytes = static_cast<std::int64_t>(symbol.st_size)}});
  }
  return module;
}

}  // namespace gpuexp::compile
