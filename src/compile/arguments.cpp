#include "compile/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compile/diagnostics.h"
#include "expr/element.h"
#include "expr/program.h"
#include "init/declarations.h"
#include "support/text.h"

namespace gpuexp::compile {
namespace {

using backend::Type;
using plan::Argument;
using Bytes = std::string;

constexpr std::int64_t tensor_map_bytes = 128;
constexpr std::string_view texture_type = "unsigned long long";

const Handle* handle_of(const Argument& argument) {
  const auto* pointer = std::get_if<Argument::Pointer>(&argument.value);
  return pointer != nullptr && pointer->handle ? &*pointer->handle : nullptr;
}

std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

std::size_t vector_alignment(std::size_t element_bytes, std::size_t lanes) {
  return lanes == 3 ? element_bytes : std::min<std::size_t>(element_bytes * lanes, 16);
}

// Signedness is ignored, since it changes no address and no bit. `char*` may point to any 8-bit
// elements, including fp8.
bool can_point_to(ElementType pointee, ElementType held) {
  if (is_floating(pointee) != is_floating(held))
    return size_of(pointee) == 1 && (is_floating(pointee) || size_of(held) == 1);
  return pointee == held || (!is_floating(held) && size_of(pointee) == size_of(held));
}

// A parameter, or a part of one, laid out as in C.
struct Field {
  // A run is a sequence of adjacent numbers of one type.
  struct Run {
    std::size_t at_byte = 0;
    ElementType type = ElementType::uint8;
    std::size_t count = 1;
    const Argument* list = nullptr;  // the list that holds exactly this run, if any
  };

  Bytes bytes;
  std::size_t align_bytes = 1;
  std::vector<PointerPatch> patches;
  std::vector<Run> runs;
  std::vector<Field> tables;
  std::size_t address_at_byte = 0;  // for a table, its pointer's offset in the parent field

  void append(const Field& part) {
    const std::size_t at = round_up(bytes.size(), part.align_bytes);
    bytes.resize(at);
    bytes += part.bytes;
    align_bytes = std::max(align_bytes, part.align_bytes);
    for (const PointerPatch& patch : part.patches) patches.emplace_back(patch).at_byte += at;
    for (const Field& table : part.tables) tables.emplace_back(table).address_at_byte += at;
    for (const Run& run : part.runs) {
      const bool extends_run = run.list == nullptr && !runs.empty() &&
                               runs.back().list == nullptr && runs.back().type == run.type &&
                               runs.back().at_byte + runs.back().count * size_of(run.type) == at;
      extends_run ? ++runs.back().count : runs.emplace_back(run).at_byte += at;
    }
  }
};

class Layout {
 public:
  Layout(const plan::Call& call, std::span<const Type> parameters, std::span<const Buffer> buffers,
         bool may_widen)
      : call_(call), parameters_(parameters), buffers_(buffers), may_widen_(may_widen) {}

  void write_into(Call& bound) const {
    const auto is_given = [](const Type& type) { return type.form != Type::Form::supplied; };
    const std::size_t wanted = std::ranges::count_if(parameters_, is_given);
    if (wanted != call_.args.size()) {
      const std::string advice =
          call_.args.size() == parameters_.size()
              ? "leave out the stream or cuBLAS handle, which gpuexp supplies"
              : "give one for each parameter, in order, or if other functions share this list, "
                "give it its own, as in " +
                    written_with(call_, "args: [...]");
      refuse(call_.args_at, fmt::format("{} takes {}, but `args` has {}; {}", call_.function,
                                        counted(wanted, "argument"), call_.args.size(), advice));
    }
    auto next = call_.args.begin();
    for (const Type& type : parameters_) {
      Field result = is_given(type) ? parameter(*next++, type) : Field{Bytes(sizeof(void*), 0)};
      const std::size_t argument = bound.arguments.size();
      for (const PointerPatch& patch : result.patches)
        bound.patches.emplace_back(patch).argument = argument;
      for (Field& table : result.tables) {
        for (const PointerPatch& patch : table.patches)
          bound.patches.emplace_back(patch).argument = parameters_.size() + bound.tables.size();
        bound.tables.push_back({argument, table.address_at_byte, std::move(table.bytes)});
      }
      bound.arguments.push_back(std::move(result.bytes));
    }
    for (const PointerPatch& patch : bound.patches) {
      if (std::ranges::find(bound.patches, patch.buffer, &PointerPatch::buffer)->widened ==
          patch.widened)
        continue;
      refuse(call_.args_at, fmt::format("'{}' is given to parameters of two types; if `args` is "
                                        "right to repeat it, declare them with the same type",
                                        buffers_[patch.buffer].name));
    }
  }

 private:
  Field parameter(const Argument& argument, Type type) const {
    const auto mismatch = [&](std::string_view advice) { refuse_type(argument, type, advice); };
    if (argument.is_table) return table_parameter(argument, type);
    if (handle_of(argument) != nullptr) return handle_parameter(argument, type);
    if (type.name.starts_with("CUtensorMap_st") && type.form == Type::Form::value &&
        argument.is_address())
      mismatch(
          fmt::format("write {{tensor_map: {}, box: [ROWS, COLS]}}, with the extents of the tile "
                      "that one copy moves",
                      argument.text));
    if (type.form == Type::Form::pointer) {
      if (std::holds_alternative<Argument::Fields>(argument.value))
        mismatch(std::ranges::count(type.name, '*') > 1
                     ? "for an array of pointers, write {pointers: [BUFFER, BUFFER]}"
                     : "expected a buffer, or to pass the address of these values, write "
                       "{pointer_to: [...]}");
      if (!argument.is_address())
        mismatch(
            "expected a buffer, or null, so name one from `buffers`, or check the order of `args`");
      const auto* pointer = std::get_if<Argument::Pointer>(&argument.value);
      Field result = address(argument);
      if (pointer == nullptr) return result;
      const ElementType held = buffers_[pointer->buffer].type;
      if (is_floating(held) && (type.name.ends_with("**") || type.name.ends_with("* const*")))
        mismatch(fmt::format("for an array of pointers, write {{pointers: [{}]}}", argument.text));
      if (!type.element) return result;
      if (may_widen_ && is_floating(held) && is_floating(*type.element) &&
          size_of(*type.element) > size_of(held)) {
        result.patches[0] = {0, 0, pointer->buffer, pointer->offset * size_of(*type.element),
                             type.element};
      } else if (!can_point_to(*type.element, held)) {
        mismatch(
            fmt::format("the buffer holds {0}, not {1}, so give '{2}' `type: {1}`, or check the "
                        "order of `args`",
                        name_of(held), name_of(*type.element), buffers_[pointer->buffer].name));
      }
      return result;
    }
    const bool is_list = std::holds_alternative<Argument::Fields>(argument.value);
    if (is_list && type.name.starts_with("__nv_fp8"))
      type.element.reset();  // an fp8 value may be given as its bits
    if (type.element && size_of(*type.element) == type.size_bytes && !is_list) {
      if (argument.is_address())
        mismatch(type.name == texture_type
                     ? "expected a number, or {texture: BUFFER}"
                     : "expected a number, not a buffer, so check the order of `args`");
      const Bytes bytes = number(argument, type.element);
      if (type.is_bool && bytes[0] != 0 && bytes[0] != 1) mismatch("expected 0 or 1");
      return {bytes};
    }
    if (!is_list)
      mismatch(type.element ? "write its elements as a list, like [1, 2]"
                            : "write its fields as a list, like [BUFFER, {int: 4}]");
    Field whole = field(argument, type);
    if (!type.element) refuse_ambiguous_vector(whole, argument, type);
    whole.bytes.resize(
        round_up(whole.bytes.size(), type.element ? whole.align_bytes : type.align_bytes));
    if (std::ssize(whole.bytes) != type.size_bytes) {
      mismatch(
          fmt::format("these fields take {} bytes, but it has {}, so list every field in order, "
                      "each with the type that it is declared with",
                      whole.bytes.size(), type.size_bytes));
    }
    return whole;
  }

  // A tensor map is passed by value or by pointer, whichever the function declares.
  Field handle_parameter(const Argument& argument, const Type& type) const {
    const bool is_pointer = type.form == Type::Form::pointer;
    const bool fits = std::holds_alternative<Texture>(*handle_of(argument))
                          ? type.name == texture_type
                      : is_pointer ? !type.element || size_of(*type.element) == 1
                                   : type.size_bytes == tensor_map_bytes;
    if (!fits)
      refuse_type(argument, type,
                  std::holds_alternative<Texture>(*handle_of(argument))
                      ? "a texture needs a cudaTextureObject_t, so check the order of `args`, or "
                        "for a pointer, write the buffer's name alone"
                      : "a tensor map needs a CUtensorMap or a pointer to one, so check the order "
                        "of `args`, or for a plain pointer, write the buffer's name alone");
    return is_pointer ? pointer_to(address(argument)) : address(argument);
  }

  Field table_parameter(const Argument& argument, const Type& type) const {
    if (argument.holds_values) {
      if (type.form != Type::Form::pointer)
        refuse_type(argument, type, "it is not a pointer, so leave out `pointer_to`");
      Argument pointee = argument;
      pointee.is_table = false;
      return pointer_to(field(pointee, type));
    }
    if (type.form != Type::Form::pointer ||
        (type.element && !can_point_to(*type.element, ElementType::uint64)))
      refuse_type(argument, type,
                  "`pointers` is for a pointer to pointers, so write the buffer's name alone, or "
                  "{pointer_to: VALUE} for a pointer to a number or a struct");
    Field result = field(argument, {});
    const auto pointee =
        parse_element_type(replace_all(type.name.substr(0, type.name.find('*')), " const", ""));
    for (const PointerPatch& patch : result.tables[0].patches) {
      const Buffer& buffer = buffers_[patch.buffer];
      if (type.element || !pointee || can_point_to(*pointee, buffer.type)) continue;
      refuse_type(argument, type,
                  fmt::format("'{0}' holds {1}, not {2}, so give it `type: {2}`", buffer.name,
                              name_of(buffer.type), name_of(*pointee)));
    }
    return result;
  }

  static Field pointer_to(Field table) {
    return {.bytes = Bytes(sizeof(void*), 0),
            .align_bytes = alignof(void*),
            .tables = {std::move(table)}};
  }

  // Lays out the argument without trailing padding. `within` is the whole parameter's type.
  Field field(const Argument& argument, const Type& within) const {
    const std::optional<ElementType> element = within.element;
    const auto* members = std::get_if<Argument::Fields>(&argument.value);
    if (members == nullptr && argument.is_address()) {
      if (element)
        refuse(argument.at, within.form == Type::Form::pointer
                                ? "a buffer is passed as a pointer already; write its name alone, "
                                  "without `pointer_to`"
                                : "a vector holds numbers, not buffers; give a number here");
      Field result = address(argument);
      // A tensor map's alignment varies with the toolkit, and is the strictest in any struct.
      if (result.bytes.size() == tensor_map_bytes) result.align_bytes = within.align_bytes;
      return result;
    }
    if (members == nullptr) {
      const Bytes bytes = number(argument, element);
      return {bytes, bytes.size(), {}, {{0, element ? *element : *argument.type}}};
    }
    Field whole;
    for (const Argument& member : *members) {
      Field part = field(member, argument.is_table ? Type() : within);
      part.bytes.resize(round_up(part.bytes.size(), part.align_bytes));
      whole.append(part);
    }
    if (argument.is_table) return pointer_to(std::move(whole));
    if (whole.runs.size() == 1 && whole.patches.empty() && whole.tables.empty())
      whole.runs[0].list = &argument;
    if (argument.is_vector)
      whole.align_bytes = vector_alignment(whole.align_bytes, members->size());
    return whole;
  }

  // A vector is aligned more strictly than its elements. If the struct's padding has room for both
  // layouts, the struct's size cannot tell them apart, and a wrong guess would pass wrong bytes.
  void refuse_ambiguous_vector(const Field& whole, const Argument& argument,
                               const Type& type) const {
    for (const auto& [at_byte, element, count, list] : whole.runs) {
      for (const std::size_t lanes : {4, 2}) {
        const std::size_t alignment = vector_alignment(size_of(element), lanes);
        const auto strictest = static_cast<std::size_t>(type.align_bytes);
        const bool is_listed = list != nullptr && list != &argument;
        const bool may_be_vector =
            is_listed ? count == lanes && !list->is_vector && alignment <= strictest
                      : count >= lanes && alignment == strictest && strictest > whole.align_bytes;
        const std::size_t start = at_byte + (count - lanes) * size_of(element);
        const std::size_t shift = round_up(start, alignment) - start;
        if (!may_be_vector || shift == 0 ||
            std::cmp_greater(whole.bytes.size() + shift, type.size_bytes))
          continue;
        refuse(is_listed ? list->at : argument.at,
               fmt::format(
                   "these numbers lie elsewhere in {0} if they are a vector; for one, write "
                   "{{{1}: {2}}}, and otherwise give each field by itself, with any padding",
                   type.name, vector_name_of(element, lanes), is_listed ? list->text : "[...]"));
      }
    }
  }

  Bytes number(const Argument& argument, std::optional<ElementType> wanted) const {
    if (!wanted && !argument.type) {
      refuse(argument.at,
             fmt::format(
                 "a struct's field needs its type, as the struct declares it, like {{{}: {}}}",
                 std::holds_alternative<double>(argument.value) ? "float" : "int", argument.text));
    }
    if (wanted && argument.type && wanted != argument.type) {
      refuse(argument.at, fmt::format("this is given as {}, but must be {}; check the order of "
                                      "`args`, and if it is right, leave the type out",
                                      name_of(*argument.type), name_of(*wanted)));
    }
    const ElementType type = wanted ? *wanted : *argument.type;
    const auto* real = std::get_if<double>(&argument.value);
    const expr::Number value = real != nullptr
                                   ? expr::Number{.is_real = true, .real = *real}
                                   : expr::Number{.whole = std::get<std::int64_t>(argument.value)};
    Bytes bytes(size_of(type), 0);
    if (const auto fault = expr::store({bytes.data(), type, 1}, 0, value);
        fault != expr::Fault::none) {
      const std::string shown = plan::describe({&argument, 1}, buffers_);
      refuse(
          argument.at,
          fmt::format("`{}` {}does not fit {}; {}", argument.text,
                      shown == argument.text ? "" : "is " + shown + ", which ", name_of(type),
                      fault == expr::Fault::fraction
                          ? "check the order of `args`, or round it with floor() or ceil()"
                          : "change the value, or declare a type that holds it in the C++ source"));
    }
    return bytes;
  }

  Field address(const Argument& argument) const {
    Field result{Bytes(sizeof(void*), 0), alignof(void*)};
    if (const auto* pointer = std::get_if<Argument::Pointer>(&argument.value)) {
      result.patches.push_back({0,
                                0,
                                pointer->buffer,
                                pointer->offset * size_of(buffers_[pointer->buffer].type),
                                {},
                                pointer->handle});
      if (pointer->handle && std::holds_alternative<TensorMap>(*pointer->handle))
        result.bytes.resize(tensor_map_bytes);
    }
    return result;
  }

  [[noreturn]] void refuse_type(const Argument& argument, const Type& type,
                                std::string_view advice) const {
    refuse(argument.at, fmt::format("`{}` is given for a parameter of type {}; {}", argument.text,
                                    type.name, advice));
  }

  // Throws InputError with the types that the compiler saw, and the declaration if it is found.
  [[noreturn]] void refuse(const Position& at, const std::string& problem) const {
    const auto types = collect(parameters_, &Type::name);
    std::string message =
        fmt::format("{}\nthe signature is {}({})", problem, call_.function, join(types, ", "));
    for (const auto& kernel :
         init::find_kernels(call_.source.file, call_.source.include_directories)) {
      if (kernel.name == call_.function.substr(0, call_.function.find('<'))) {
        message += "\n  " + kernel.signature;
      }
    }
    throw InputError(at, message);
  }

  const plan::Call& call_;
  std::span<const Type> parameters_;
  std::span<const Buffer> buffers_;
  bool may_widen_;
};

}  // namespace

void lay_out_arguments(const plan::Call& call, std::span<const Type> parameters,
                       std::span<const Buffer> buffers, bool may_widen, Call& bound) {
  Layout(call, parameters, buffers, may_widen).write_into(bound);
}

}  // namespace gpuexp::compile
