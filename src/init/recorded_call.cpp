#include "init/recorded_call.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "init/structs.h"
#include "support/signature.h"
#include "support/text.h"

namespace gpuexp::init {
namespace {

using Item = RecordedCall::Item;

struct Gap : std::runtime_error {
  using std::runtime_error::runtime_error;
};

constexpr const char* use_host_code =
    "write a C++ function that makes this launch, and add it as a variant: {host: FUNCTION}";

class CallReader {
 public:
  CallReader(RecordedCall& call, const KernelDeclaration& declaration, RecordedData& data)
      : call_(call), declaration_(declaration), data_(data) {}

  // Throws Gap.
  void read(const std::optional<std::vector<std::string>>& types) {
    for (std::size_t k = 0; k < launched_.arguments.size(); ++k) {
      // A parameter pack declares fewer parameters than there are arguments.
      const Parameter declared =
          k < declaration_.parameters.size() ? declaration_.parameters[k] : Parameter();
      add_argument(declared, types ? clues_in(types->at(k), {}) : clues_in(declared.type, source_),
                   launched_.arguments[k]);
    }
    for (RecordedCall::Array& buffer : call_.buffers) {
      if (!buffer.type) buffer.type = data_.likely_type(buffer.memory->after);
      if (buffer.size() == 0)
        throw Gap(
            fmt::format("'{}' is smaller than one of its elements; see that its cudaMalloc counts "
                        "bytes (n * sizeof(T)), or write this launch by hand",
                        buffer.name));
    }
    // Beside an output that is an argument, a variable that changes is likely to be scratch space.
    const bool has_output = std::ranges::any_of(call_.buffers, &RecordedCall::Array::changed);
    for (const VariableDeclaration& variable : source_.variables)
      add_variable(variable, /*may_be_output=*/!has_output);
  }

 private:
  void add_argument(const Parameter& declared, TypeClues type, std::string bytes) {
    auto& argument = call_.arguments.emplace_back(RecordedCall::Argument{declared.name});
    const std::string written = clues_in(declared.type, source_).element;
    if (written.ends_with("Object_t") || written == "CUtensorMap" ||
        type.element.starts_with("CUtensorMap")) {
      const char* item = written == "cudaTextureObject_t" ? "{texture: BUFFER}"
                                                          : "{tensor_map: BUFFER, box: [...]}";
      throw Gap(fmt::format(
          "'{}' is a {}; {}", declared.name, written,
          written == "cudaSurfaceObject_t"
              ? use_host_code
              : fmt::format("write this launch by hand, with that item of `args` as {}", item)));
    }
    if (type.element == "dim3") type = {"uint32", 3, type.pointers};
    if (type.pointers == 0 && is_enum(bare_name(type.element)))
      type.element = fmt::format("int{}", 8 * bytes.size());
    const auto element = parse_element_type(type.element);
    if (type.pointers > 0) {
      argument.value = pointer(word_at(bytes, 0), declared.name, type);
    } else if (element && std::ssize(bytes) == std::int64_t{size_of(*element)} * type.lanes) {
      for (int lane = 0; lane < type.lanes; ++lane) {
        const expr::View view{bytes.data(), *element, type.lanes};
        const auto text = literal_of(view, lane);
        if (!text)
          throw Gap(fmt::format(
              "'{}' is {}, which `args` cannot hold; pass {} in the program and record it again, "
              "or {}",
              declared.name, expr::load(view, lane).as_real(),
              is_floating(*element) ? "a finite value" : "a magnitude under 2^63", use_host_code));
        (type.lanes > 1 ? argument.value.fields.emplace_back() : argument.value).text = *text;
      }
    } else {
      argument.value.fields = fields_of(std::move(bytes), declared.name, type);
    }
  }

  bool is_enum(const std::string& name) const {
    const std::vector<Token>& tokens = source_.tokens;
    for (auto at = tokens.begin();
         (at = std::ranges::find(at, tokens.end(), "enum", &Token::text)) != tokens.end(); ++at) {
      const auto open = std::ranges::find(at, tokens.end(), "{", &Token::text);
      const auto end = std::ranges::find(at, tokens.end(), ";", &Token::text);
      // An enum's name comes before its values, or after them in a typedef.
      if (open < end && (std::ranges::count(at, open, name, &Token::text) > 0 || end[-1] == name))
        return true;
    }
    return false;
  }

  static std::uint64_t word_at(const std::string& bytes, std::size_t at) {
    std::uint64_t word = 0;
    if (at % sizeof word == 0 && at + sizeof word <= bytes.size())
      std::memcpy(&word, &bytes[at], sizeof word);
    return word;
  }

  const recording::Memory* memory_at(std::uint64_t address) const {
    for (const recording::Memory& memory : launched_.buffers) {
      if (std::cmp_less(address - memory.address, memory.size_bytes)) return &memory;
    }
    return nullptr;
  }

  // The kernel cannot have used a pointer that is in no allocation, so null replaces it.
  Item pointer(std::uint64_t address, const std::string& name, const TypeClues& type = {}) {
    const recording::Memory* memory = memory_at(address);
    if (memory == nullptr) return {"null"};
    if (memory->holds_addresses) return table(*memory, address, name, type);
    auto buffer = std::ranges::find(call_.buffers, memory, &RecordedCall::Array::memory);
    if (buffer == call_.buffers.end())
      buffer = call_.buffers.insert(buffer, {name, {}, memory, false, false});
    const auto element = type.pointers == 1 ? parse_element_type(type.element) : std::nullopt;
    if (element && buffer->type && element != buffer->type &&
        (is_floating(*element) || is_floating(*buffer->type) ||
         size_of(*element) != size_of(*buffer->type))) {
      throw Gap(
          fmt::format("'{}' and '{}' are one allocation, with two types; give each a cudaMalloc of "
                      "its own, and record the program again",
                      buffer->name, name));
    }
    if (element) buffer->type = element;
    const PointerUse use = use_of(declaration_, name);
    buffer->may_read |= type.pointers == 0 || use.reads || !use.writes;
    buffer->may_write |= !type.is_const;
    return {.buffer = buffer - call_.buffers.begin(),
            .offset_bytes = static_cast<std::int64_t>(address - memory->address)};
  }

  // Memory that holds pointers is written out as its fields, so the kernel must leave it as it is.
  Item table(const recording::Memory& memory, std::uint64_t address, const std::string& name,
             TypeClues type) {
    constexpr int max_depth = 4;
    if (memory.before != memory.after || memory.size_bytes > recording::max_table_bytes ||
        ++depth_ > max_depth) {
      const std::string obstacle =
          memory.size_bytes > recording::max_table_bytes
              ? "is over the limit of " + format_bytes(recording::max_table_bytes)
          : memory.before != memory.after
              ? "the kernel changes it"
              : fmt::format("they lead more than {} levels deep", max_depth);
      throw Gap(fmt::format("'{}' holds pointers, and {}; {}", name, obstacle, use_host_code));
    }
    type.pointers = std::max(type.pointers - 1, 0);
    Item table{.fields = fields_of(data_.bytes_of(memory.before).substr(address - memory.address),
                                   name, type),
               .is_behind_pointer = true};
    --depth_;
    return table;
  }

  static Item number(std::string& bytes, std::size_t at, ElementType type) {
    const auto text = literal_of({&bytes[at], type, 1}, 0);
    return {
        text ? fmt::format("{{{}: {}}}", type == ElementType::int32 ? "int" : name_of(type), *text)
             : ""};
  }

  // The bytes hold one or more of the type.
  std::vector<Item> fields_of(std::string bytes, const std::string& name, const TypeClues& type) {
    const auto layout = layout_of(type, source_);
    if (!layout || std::ssize(bytes) % layout->size_bytes != 0) return guess_fields(bytes, name);
    std::vector<Item> all;
    for (std::size_t start = 0; start < bytes.size(); start += layout->size_bytes) {
      std::vector<Item>& fields = all.emplace_back().fields;
      for (const auto& [own_name, own_type, at_byte] : layout->fields) {
        fields.push_back(
            own_type.pointers > 0
                ? pointer(word_at(bytes, start + at_byte), own_name.empty() ? name : own_name,
                          own_type)
                : number(bytes, start + at_byte, *parse_element_type(own_type.element)));
        if (own_type.pointers == 0 && fields.back().text.empty()) return guess_fields(bytes, name);
      }
      if (fields.size() == 1) all.back() = Item(fields[0]);
    }
    return all.size() == 1 && layout->fields.size() > 1 ? all[0].fields : all;
  }

  // The guessed fields always reproduce the same bytes.
  std::vector<Item> guess_fields(std::string bytes, const std::string& name) {
    std::vector<Item> fields;
    const ElementType unit = bytes.size() % 4 == 0 ? ElementType::int32 : ElementType::uint8;
    for (std::size_t at = 0; at < bytes.size(); at += size_of(unit)) {
      if (memory_at(word_at(bytes, at)) != nullptr) {
        fields.push_back(pointer(word_at(bytes, at), name));
        at += size_of(unit);
        continue;
      }
      const bool is_float =
          unit == ElementType::int32 &&
          is_likely_float(expr::load({&bytes[at], ElementType::float32, 1}, 0).real);
      fields.push_back(number(bytes, at, is_float ? ElementType::float32 : unit));
    }
    return fields;
  }

  // Returns true if the name appears only in other kernels, and in no device function.
  bool is_used_only_by_other_kernels(const std::string& name) const {
    const std::vector<Token>& tokens = source_.tokens;
    std::ptrdiff_t elsewhere = -1;  // The declaration does not count.
    for (std::size_t at = 2; at < tokens.size(); ++at)
      elsewhere += tokens[at] == name && !tokens[at - 2].text.starts_with("cudaMemcpy") ? 1 : 0;
    for (const KernelDeclaration& kernel : source_.kernels) {
      if (&kernel != &declaration_)
        elsewhere -= std::ranges::count(kernel.body, name, &Token::text);
    }
    return elsewhere == 0;
  }

  void add_variable(const VariableDeclaration& variable, bool may_be_output) {
    const auto found = launched_.variables.find(symbol_of(variable));
    if (found == launched_.variables.end()) return;
    const recording::Memory& memory = found->second;
    const std::string bare = bare_name(variable.name);
    const TypeClues type = clues_in(variable.type, source_);
    const auto element = type.pointers == 0 ? parse_element_type(type.element) : std::nullopt;
    if (may_be_output && element && memory.before != memory.after) {
      const PointerUse use = use_of(declaration_, bare);
      call_.buffers.push_back(
          {variable.name, element, &memory, use.reads || !use.writes, true, true});
      return;
    }
    const bool is_copied_to = has_sequence(source_.tokens, {"cudaMemcpyToSymbol", "(", bare}) ||
                              has_sequence(source_.tokens, {"cudaMemcpyToSymbolAsync", "(", bare});
    const bool is_as_compiled =
        variable.has_initialiser ? !is_copied_to
                                 : data_.expression_for(memory.before, ElementType::uint8) == "0";
    if (is_as_compiled || is_used_only_by_other_kernels(bare)) return;
    if (memory.holds_addresses)
      throw Gap(fmt::format(
          "the variable '{}' holds pointers; write a C++ function that takes the buffers and sets "
          "them, and add `setup: [{{host: FUNCTION, args: [BUFFER]}}]` to the experiment",
          variable.name));
    call_.symbols.push_back({variable.name, element, &memory});
  }

  RecordedCall& call_;
  const recording::Launched& launched_ = *call_.launched;
  const SourceFile& source_ = *call_.source;
  const KernelDeclaration& declaration_;
  RecordedData& data_;
  int depth_ = 0;  // of the tables that are being read
};

}  // namespace

std::string symbol_of(const VariableDeclaration& variable) {
  if (!contains(variable.name, ':')) return variable.name;
  std::string symbol = "_ZN";
  for (const std::string_view part : split(variable.name, ':')) {
    if (!part.empty()) symbol += fmt::format("{}{}", part.size(), part);
  }
  return symbol + 'E';
}

RecordedCall read_call(const recording::Launched& launched, const std::vector<SourceFile>& sources,
                       RecordedData& data) {
  const Signature signature(launched.symbol);
  RecordedCall call{.launched = &launched,
                    .kernel = signature.name,
                    .function = contains(signature.name, '{') ? launched.symbol : signature.name,
                    .gap = launched.gap};
  const KernelDeclaration* declaration = nullptr;
  int best = 0;
  for (const SourceFile& source : sources) {
    for (const KernelDeclaration& kernel : source.kernels) {
      if (bare_name(kernel.name) != bare_name(call.kernel)) continue;
      const int fit = 1 + (call.kernel.starts_with(kernel.name) ? 2 : 0) +
                      (kernel.parameters.size() == launched.arguments.size() ? 1 : 0);
      if (fit <= best) continue;
      best = fit;
      call.source = &source;
      declaration = &kernel;
    }
  }
  // Only the symbol tells overloads apart.
  if (declaration != nullptr &&
      std::ranges::count(call.source->kernels, declaration->name, &KernelDeclaration::name) > 1)
    call.function = launched.symbol;
  if (!call.gap.empty()) return call;
  try {
    if (declaration == nullptr)
      throw Gap(
          "it is not in the sources; give init the file that defines it, unless it is a library's");
    if (launched.arguments.size() !=
        (signature.parameters ? signature.parameters->size() : declaration->parameters.size()))
      throw Gap(std::string("its arguments were passed as one packed block; ") + use_host_code);
    CallReader(call, *declaration, data).read(signature.parameters);
  } catch (const Gap& gap) {
    call.gap = gap.what();
  }
  return call;
}

}  // namespace gpuexp::init
