#include "compile/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "compile/source/declarations.h"
#include "expr/element.h"
#include "support/text.h"

namespace gpuexp::compile {
namespace {

using plan::Argument;
using Bytes = std::vector<std::byte>;

std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

bool is_address(const Argument& argument) {
  return std::holds_alternative<Argument::Pointer>(argument.value) ||
         std::holds_alternative<Argument::Null>(argument.value);
}

// Signedness changes no address and no bit, and `char*` is how people write a pointer to bytes.
bool can_point_to(ElementType pointee, ElementType held) {
  return pointee == held ||
         (!is_floating(pointee) && !is_floating(held) && size_of(pointee) == size_of(held));
}

class Layout {
 public:
  Layout(const plan::Call& call, const Entry& entry, std::span<const plan::Buffer> buffers,
         std::span<void* const> addresses)
      : call_(call), entry_(entry), buffers_(buffers), addresses_(addresses) {}

  std::vector<Bytes> all() const {
    const auto is_given = [](const Shape& shape) { return shape.form != Shape::Form::supplied; };
    const std::size_t wanted = std::ranges::count_if(entry_.parameters, is_given);
    if (wanted != call_.args.size()) {
      refuse(call_.args_at, fmt::format("{} takes {} argument{}, but `args` has {}", call_.function,
                                        wanted, wanted == 1 ? "" : "s", call_.args.size()));
    }
    std::vector<Bytes> laid;
    laid.reserve(entry_.parameters.size());
    auto next = call_.args.begin();
    for (const Shape& shape : entry_.parameters) {
      laid.push_back(is_given(shape) ? parameter(*next++, shape) : Bytes(sizeof(void*)));
    }
    return laid;
  }

 private:
  Bytes parameter(const Argument& argument, const Shape& shape) const {
    const auto mismatch = [&](std::string_view advice) {
      refuse(argument.at, fmt::format("`{}` is given for a parameter of type {}; {}", argument.text,
                                      shape.type_name, advice));
    };
    if (shape.form == Shape::Form::pointer) {
      if (!is_address(argument)) mismatch("expected a buffer, or null");
      const auto* pointer = std::get_if<Argument::Pointer>(&argument.value);
      if (pointer != nullptr && shape.element &&
          !can_point_to(*shape.element, buffers_[pointer->buffer].type)) {
        mismatch(fmt::format("the buffer holds {}, not {}", name_of(buffers_[pointer->buffer].type),
                             name_of(*shape.element)));
      }
      return address(argument);
    }
    const bool is_list = std::holds_alternative<Argument::Fields>(argument.value);
    if (shape.element && size_of(*shape.element) == shape.size_bytes && !is_list) {
      if (is_address(argument)) mismatch("expected a number");
      Bytes bytes = number(argument, shape.element);
      if (shape.is_bool && bytes[0] > std::byte{1}) mismatch("expected 0 or 1");
      return bytes;
    }
    if (!is_list) mismatch("write its fields as a list, like [data, {int: rows}]");
    Bytes bytes = field(argument, shape.element).bytes;
    if (!shape.element) bytes.resize(round_up(bytes.size(), shape.align_bytes));
    if (std::ssize(bytes) != shape.size_bytes) {
      mismatch(
          fmt::format("these fields take {} bytes, but it has {}", bytes.size(), shape.size_bytes));
    }
    return bytes;
  }

  struct Field {
    Bytes bytes;
    std::size_t align_bytes = 1;
  };

  // Laid out as in C. All the fields of a vector have the type `element`.
  Field field(const Argument& argument, std::optional<ElementType> element) const {
    const auto* members = std::get_if<Argument::Fields>(&argument.value);
    if (members == nullptr) {
      if (element && is_address(argument))
        refuse(argument.at, "a vector holds numbers, not buffers");
      const Bytes bytes = is_address(argument) ? address(argument) : number(argument, element);
      return {bytes, bytes.size()};
    }
    Field whole;
    for (const Argument& member : *members) {
      const Field part = field(member, element);
      whole.bytes.resize(round_up(whole.bytes.size(), part.align_bytes));
      whole.bytes.insert(whole.bytes.end(), part.bytes.begin(), part.bytes.end());
      whole.align_bytes = std::max(whole.align_bytes, part.align_bytes);
    }
    whole.bytes.resize(round_up(whole.bytes.size(), whole.align_bytes));
    return whole;
  }

  Bytes number(const Argument& argument, std::optional<ElementType> wanted) const {
    if (!wanted && !argument.type) {
      refuse(argument.at,
             fmt::format("a struct's field needs its type, like {{int: {}}}", argument.text));
    }
    if (wanted && argument.type && wanted != argument.type) {
      refuse(argument.at, fmt::format("this is given as {}, but must be {}",
                                      name_of(*argument.type), name_of(*wanted)));
    }
    const ElementType type = wanted ? *wanted : *argument.type;
    const auto* real = std::get_if<double>(&argument.value);
    const expr::Number value = real != nullptr
                                   ? expr::Number{.is_real = true, .real = *real}
                                   : expr::Number{.whole = std::get<std::int64_t>(argument.value)};
    Bytes bytes(size_of(type));
    if (expr::store({bytes.data(), type, 1}, 0, value) != expr::Fault::none) {
      refuse(argument.at, fmt::format("`{}` is {}, which does not fit {}", argument.text,
                                      describe_arguments({&argument, 1}, buffers_), name_of(type)));
    }
    return bytes;
  }

  Bytes address(const Argument& argument) const {
    std::uintptr_t value = 0;
    if (const auto* pointer = std::get_if<Argument::Pointer>(&argument.value)) {
      value = reinterpret_cast<std::uintptr_t>(addresses_[pointer->buffer]) +
              pointer->offset * size_of(buffers_[pointer->buffer].type);
    }
    Bytes bytes(sizeof value);
    std::memcpy(bytes.data(), &value, sizeof value);
    return bytes;
  }

  // Shows the types that the compiler saw, and the declaration if it can be found.
  [[noreturn]] void refuse(const Position& at, const std::string& problem) const {
    std::vector<std::string> types(entry_.parameters.size());
    std::ranges::transform(entry_.parameters, types.begin(), &Shape::type_name);
    std::string message =
        fmt::format("{}\nthe signature is {}({})", problem, call_.function, join(types, ", "));
    for (const auto& kernel : find_kernels(call_.source.file, call_.source.include_directories)) {
      if (kernel.name == call_.function.substr(0, call_.function.find('<'))) {
        message += "\n  " + kernel.signature;
      }
    }
    throw InputError(at, message);
  }

  const plan::Call& call_;
  const Entry& entry_;
  std::span<const plan::Buffer> buffers_;
  std::span<void* const> addresses_;
};

}  // namespace

std::vector<Bytes> lay_out_arguments(const plan::Call& call, const Entry& entry,
                                     std::span<const plan::Buffer> buffers,
                                     std::span<void* const> addresses) {
  return Layout(call, entry, buffers, addresses).all();
}

std::string describe_arguments(std::span<const Argument> arguments,
                               std::span<const plan::Buffer> buffers) {
  std::vector<std::string> parts;
  for (const Argument& argument : arguments) {
    if (const auto* pointer = std::get_if<Argument::Pointer>(&argument.value)) {
      parts.push_back(buffers[pointer->buffer].name +
                      (pointer->offset != 0 ? fmt::format(" + {}", pointer->offset) : ""));
    } else if (const auto* fields = std::get_if<Argument::Fields>(&argument.value)) {
      parts.push_back('[' + describe_arguments(*fields, buffers) + ']');
    } else if (const auto* whole = std::get_if<std::int64_t>(&argument.value)) {
      parts.push_back(std::to_string(*whole));
    } else if (const auto* real = std::get_if<double>(&argument.value)) {
      parts.push_back(fmt::format("{}", *real));
    } else {
      parts.emplace_back("null");
    }
  }
  return join(parts, ", ");
}

}  // namespace gpuexp::compile
