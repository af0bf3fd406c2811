#include "backend/cuda/code/cubin.h"

#include <fmt/core.h>

#include <algorithm>

#include "backend/cuda/code/exported_kernels.h"
#include "backend/cuda/code/instructions.h"
#include "backend/cuda/code/listing.h"
#include "backend/entries.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/signature.h"
#include "support/text.h"

namespace gpuexp::backend::cuda {
namespace {

fs::path ptx_beside(fs::path cubin) { return cubin.replace_extension("ptx"); }

fs::path cubin_beside(fs::path library, int index) {
  return library.replace_extension(fmt::format("cubin{}", index));
}

// The part of ptxas's or nvlink's log about one kernel, from `heading` to the line with `last`.
struct KernelReport {
  KernelReport(std::string_view log, const std::string& heading, std::string_view last) {
    log.remove_prefix(std::min(log.find("Function properties for " + heading + '\n'), log.size()));
    text = log.substr(0, log.find('\n', log.find(last)));
  }

  // Returns the number before `words`, or 0.
  std::int64_t number(std::string_view words) const {
    const std::size_t end = text.find(words);
    return end == text.npos ? 0 : std::stoll(std::string(text.substr(text.rfind(' ', end - 1))));
  }

  std::string_view text;
};

bool is_name_of_kernel(const Elf::Symbol& symbol) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && is_holder_of_name(symbol.name);
}

const Elf::Symbol* kernel_named_by(const Elf& elf, const Elf::Symbol& holder) {
  const Elf::Symbol* found = nullptr;
  for (const Elf::Symbol& symbol : elf.symbols()) {
    if (!is_kernel(&symbol) || !names_kernel(holder.name, symbol.name)) continue;
    if (std::exchange(found, &symbol) != nullptr) return nullptr;
  }
  return found;
}

// Returns the cluster-size directive between the kernel's name and its body, or "".
std::string cluster_of(std::string_view ptx, const std::string& kernel) {
  ptx.remove_prefix(std::min(ptx.find(".entry " + kernel + '('), ptx.size()));
  ptx = ptx.substr(0, ptx.find_first_of("{;"));
  return std::string(ptx.substr(std::min(ptx.find(".reqnctapercluster"), ptx.size())));
}

// Returns the types of a kernel that has no entry: their names from its symbol, and their sizes
// from lines of its PTX such as ".param .u32 n" and ".param .align 8 .b8 f[16]".
std::vector<Type> parameters_in_ptx(std::string_view ptx, const std::string& kernel) {
  std::vector<Type> types;
  for (const std::string& name :
       Signature(kernel).parameters.value_or(std::vector<std::string>())) {
    const std::size_t at = ptx.find(fmt::format(" {}_param_{}", kernel, types.size()));
    const std::size_t start = ptx.rfind(".param", at);
    const auto words = split(ptx.substr(start, ptx.find_first_of(",\n", at) - start), ' ');
    const bool is_pointer = name.ends_with('*');
    const bool is_array = words.back().ends_with(']');
    const auto number = [](std::string_view digits) { return parse_count(digits).value_or(0); };
    const int bytes = is_array ? number(split(split(words.back(), '[')[1], ']')[0])
                               : number(words[1].substr(2)) / 8;
    const std::string element =
        replace_all(name.substr(0, name.size() - (is_pointer ? 1 : 0)), " const", "");
    types.push_back({is_pointer ? Type::Form::pointer : Type::Form::value,
                     parse_element_type(element), false, bytes, is_array ? number(words[2]) : bytes,
                     name});
  }
  return types;
}

// Reads facts about a cubin's kernels from the cubin, its PTX and the compiler's log.
class CubinKernels {
 public:
  CubinKernels(const Elf& elf, std::string_view ptx, std::string_view log)
      : elf_(elf), ptx_(ptx), log_(log) {
    for (const Elf::Symbol& symbol : elf.symbols()) {
      if (is_users_variable(elf, symbol)) tables_ += elf.bytes_of(symbol);
    }
  }

  CodeFacts facts_of(const Elf::Symbol& kernel) {
    const KernelReport compiled(log_, kernel.name, "Used ");
    const KernelReport linked(log_,
                              '\'' + kernel.name + "':", "used ");  // only for relocatable code
    const KernelReport& last = linked.text.empty() ? compiled : linked;
    return {
        .registers = static_cast<int>(last.number(" registers")),
        .shared_bytes = last.number(" bytes smem"),
        .local_bytes =
            linked.text.empty() ? compiled.number(" bytes stack frame") : linked.number(" stack"),
        .spill_bytes =
            compiled.number(" bytes spill stores") + compiled.number(" bytes spill loads"),
        .code_bytes = static_cast<std::int64_t>(kernel.st_size),
        .hash = hash_of(machine_code(kernel, !linked.text.empty()) + cluster_of(ptx_, kernel.name)),
        .removed = has_no_effect(listing_.kernels[kernel.name])};
  }

 private:
  // Returns all that decides what a kernel does: its instructions and its callees', its literals,
  // and the module's tables, since builds with different `defines` may differ only in the tables.
  // Relocatable code may reach any function, through an address or a launch.
  std::string machine_code(const Elf::Symbol& kernel, bool is_relocatable) const {
    const auto is_defined = [](const Elf::Symbol& symbol) {
      return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF;
    };
    std::string code(elf_.section_bytes(".nv.constant2." + kernel.name));
    code += tables_;
    std::vector<const Elf::Symbol*> functions{&kernel};
    for (std::size_t i = 0; i < functions.size(); ++i) {
      code += elf_.bytes_of(*functions[i]);
      for (const auto& [offset, target] : elf_.references_from(*functions[i])) {
        if (!is_defined(*target)) {
          code += target->name;
        } else if (!contains(functions, target)) {
          functions.push_back(target);
        }
      }
    }
    for (const Elf::Symbol& symbol : elf_.symbols()) {
      if (is_relocatable && is_defined(symbol)) code += elf_.bytes_of(symbol);
    }
    return code;
  }

  const Elf& elf_;
  std::string_view ptx_;
  Listing listing_ = read_ptx(ptx_);
  std::string_view log_;
  std::string tables_{elf_.section_bytes(".nv.constant3")};
};

// Saves the PTX of all the sources as one file beside the module, and returns it.
std::string keep_ptx(const fs::path& folder, const fs::path& home) {
  std::string ptx;
  for (const fs::path& file : files_in(folder, ".ptx")) ptx += read_file(file);
  write_file(ptx_beside(home), ptx);
  return ptx;
}

std::map<std::string, Disassembly> disassemble(const fs::path& cubin, const fs::path& ptx) {
  const Listing listing = read_listing(cubin, ptx);
  std::map<std::string, Disassembly> kernels;
  for (const auto& [name, lines] : listing.kernels)
    kernels[name] = {listing.read_from, lines, count_instructions(lines, listing.read_from)};
  return kernels;
}

}  // namespace

bool is_kernel(const Elf::Symbol* symbol) {
  constexpr int cuda_entry = 0x10;
  return symbol != nullptr && (symbol->st_other & cuda_entry) != 0;
}

bool is_constant(const Elf& elf, const Elf::Symbol& symbol) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx < SHN_LORESERVE &&
         elf.name_of(elf.section_of(symbol)) == ".nv.constant3";
}

bool finds_every_kernel(const fs::path& folder) {
  const Elf elf(read_file(folder / module_file));
  return std::ranges::all_of(elf.symbols(), [&](const Elf::Symbol& symbol) {
    return !is_name_of_kernel(symbol) || kernel_named_by(elf, symbol) != nullptr;
  });
}

Module read_cubin(const Exports& exports, const fs::path& folder, std::string_view log,
                  const fs::path& home) {
  const Elf elf(read_file(folder / module_file));
  const std::string ptx = keep_ptx(folder, home);
  Module module = read_entries(elf, exports, [&](int id) -> std::optional<Location> {
    const Elf::Symbol& entry = elf.named(fmt::format("gpuexp_entry_{}", id));
    const Elf::Symbol* target = elf.references_from(entry)[entry.st_value + sizeof(void*)];
    if (target != nullptr && is_name_of_kernel(*target)) target = kernel_named_by(elf, *target);
    const bool is_function = id < std::ssize(exports.functions);
    if (is_function ? !is_kernel(target) : target == nullptr) return std::nullopt;
    return Location{home, false, target->name};
  });
  for (const std::string& name : exports.functions) {
    for (const Elf::Symbol& symbol : elf.symbols()) {
      if (is_mangled(name) && is_kernel(&symbol) && Signature(symbol.name) == Signature(name))
        module.entries[name] = {{home, false, symbol.name}, parameters_in_ptx(ptx, symbol.name)};
    }
  }
  CubinKernels kernels(elf, ptx, log);
  for (auto& [name, entry] : module.entries)
    entry.code = kernels.facts_of(elf.named(entry.location.symbol));
  for (const Elf::Symbol& symbol : elf.symbols()) {
    if (is_constant(elf, symbol) &&
        elf.bytes_of(symbol).find_first_not_of('\0') == std::string_view::npos) {
      module.unset.push_back(demangle(symbol.name));
    }
    if (!is_users_variable(elf, symbol)) continue;
    module.variables.push_back({.location = {home, false, symbol.name},
                                .name = demangle(symbol.name),
                                .size_bytes = static_cast<std::int64_t>(symbol.st_size)});
  }
  return module;
}

std::map<std::string, Disassembly> disassemble_cubin(const fs::path& home) {
  return disassemble(home, ptx_beside(home));
}

ModuleFacts read_embedded_cubins(const fs::path& folder, std::string_view log,
                                 const fs::path& home) {
  const std::string ptx = keep_ptx(folder, home);
  const bool is_relocatable = contains(log, "Function properties for '");
  ModuleFacts facts;
  int kept = 0;
  for (const fs::path& cubin : files_in(folder, ".cubin")) {
    if (cubin.filename().string().starts_with(module_file) != is_relocatable) continue;
    const std::string bytes = read_file(cubin);
    write_file(cubin_beside(home, kept++), bytes);
    const Elf elf(bytes);
    CubinKernels kernels(elf, ptx, log);
    for (const Elf::Symbol& symbol : elf.symbols()) {
      facts.has_hidden_state |= is_constant(elf, symbol) || is_users_variable(elf, symbol);
      if (!is_kernel(&symbol)) continue;
      const auto [known, is_new] = facts.kernels.try_emplace(symbol.name, kernels.facts_of(symbol));
      // Two sources may each have a static kernel of the same name.
      if (!is_new && known->second.hash != kernels.facts_of(symbol).hash) known->second = {};
    }
  }
  return facts;
}

std::map<std::string, Disassembly> disassemble_embedded_cubins(const fs::path& home) {
  std::map<std::string, Disassembly> kernels;
  for (int k = 0; fs::exists(cubin_beside(home, k)); ++k) {
    for (auto& [name, code] : disassemble(cubin_beside(home, k), ptx_beside(home)))
      kernels[name] = std::move(code);
  }
  return kernels;
}

}  // namespace gpuexp::backend::cuda
