// Serialises the results file, the compile cache, the worker's messages and a task's identity. A
// struct needs one function in this namespace, which both encodes and decodes its members:
//
//   void fields(auto& key, Shard& shard) { key("index", shard.index, always); ... }
//
// A struct that no later version of gpuexp will read can use GPUEXP_MEMBERS instead.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <variant>

#include "support/error.h"

// The structured binding stops compiling when the struct gains a member.
#define GPUEXP_MEMBERS(Type, ...)       \
  void fields(auto& key, Type& whole) { \
    auto& [__VA_ARGS__] = whole;        \
    key.in_order(__VA_ARGS__);          \
  }

namespace gpuexp::codec {

using Json = nlohmann::ordered_json;

// Each key is `always` written and required, `usually` written but not required, or written only
// `if_set`. A key that is absent leaves its member at the default.
enum Presence { always, usually, if_set };

// A local value differs between machines that do the same work, so `portable` encoding omits it.
template <class T>
constexpr bool is_local = std::is_same_v<T, std::filesystem::path>;

// Thrown for an unknown enumerator, which only a later version of gpuexp can have written.
struct UnknownName : InputError {
  using InputError::InputError;
};

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;
template <class T>
concept NamedEnum = requires(T value) { names_of(value); };
template <class T>
concept Optional = requires(T value) { value.has_value(); };
template <class T>
concept Choice = requires(T value) { value.valueless_by_exception(); };
template <class T>
concept Map = requires(T value) { value.begin()->first.c_str(); };
template <class T>
concept List = requires(T value) { value.begin(); };
using Plain = std::variant<std::int64_t, double, std::string>;  // needs no type index in JSON

template <class T>
Json encode(const T& value, bool portable = false);
template <class T>
void decode(const Json& json, T& value);

inline void expect(bool holds, std::string_view what) {
  if (!holds) throw InputError(fmt::format("expected {}", what));
}

struct Encoder {
  bool portable = false;
  Json json = Json::object();

  template <class T>
  void operator()(const char* name, const T& member, Presence presence = usually) {
    Json item = encode(member, portable);
    const bool unset =
        item.empty() || item == false || item == Json("") || (!Optional<T> && item == 0);
    if (presence != if_set || !unset) json[name] = std::move(item);
  }
  void in_order(const auto&... members) {
    json = Json::array();
    (json.push_back(encode(members, portable)), ...);
  }
};

struct Decoder {
  const Json& json;

  void operator()(const char* name, auto& member, Presence presence = usually) const {
    expect(json.is_object(), "an object");
    const auto found = json.find(name);
    if (found == json.end() && presence == always) {
      throw InputError(fmt::format("\"{}\" is missing", name));
    }
    try {
      if (found != json.end()) decode(*found, member);
    } catch (const UnknownName&) {
      throw;
    } catch (const InputError& error) {
      throw InputError(fmt::format("\"{}\": {}", name, error.what()));
    }
  }
  void in_order(auto&... members) const {
    std::size_t i = 0;
    (decode(json.at(i++), members), ...);
  }
};

template <class T>
Json encode(const T& value, bool portable) {
  if (is_local<T> && portable) return 0;
  if constexpr (std::is_same_v<T, double>) {  // 2304 is shorter than 2304.0
    const bool whole = std::abs(value) < 1e15 && value == std::trunc(value);
    return whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
  } else if constexpr (NamedEnum<T>) {
    return names_of(value).at(static_cast<int>(value));
  } else if constexpr (Scalar<T> || std::is_enum_v<T>) {
    return value;
  } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
    return value.string();
  } else if constexpr (std::is_same_v<T, Plain>) {
    return std::visit([](const auto& held) { return Json(held); }, value);
  } else if constexpr (Choice<T>) {
    const auto encode_held = [&](const auto& held) { return encode(held, portable); };
    return Json::array({value.index(), std::visit(encode_held, value)});
  } else if constexpr (Optional<T>) {
    return value ? encode(*value, portable) : Json();
  } else if constexpr (Map<T>) {
    Json object = Json::object();
    for (const auto& [name, item] : value) object[name] = encode(item, portable);
    return object;
  } else if constexpr (List<T>) {
    Json array = Json::array();
    for (const auto& item : value) array.push_back(encode(item, portable));
    return array;
  } else {
    Encoder encoder{portable};
    fields(encoder, const_cast<T&>(value));  // an Encoder changes no member
    return std::move(encoder.json);
  }
}

template <Scalar T>
T decode_scalar(const Json& json) {
  if constexpr (std::is_same_v<T, double>) {
    if (json.is_null()) return NAN;
    expect(json.is_number(), "a number");
  } else if constexpr (std::is_same_v<T, bool>) {
    expect(json.is_boolean(), "true or false");
  } else if constexpr (std::is_integral_v<T>) {
    expect(json.is_number_unsigned()
               ? std::in_range<T>(json.get<std::uint64_t>())
               : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>()),
           "a whole number in range");
  } else {
    expect(json.is_string(), "text");
  }
  return json.get<T>();
}

template <std::size_t Index = 0, Choice T>
void decode_choice(const Json& json, T& value) {
  if (json.at(0) == Index) return decode(json.at(1), value.template emplace<Index>());
  if constexpr (Index + 1 < std::variant_size_v<T>) decode_choice<Index + 1>(json, value);
}

// Throws InputError.
template <class T>
void decode(const Json& json, T& value) {
  if constexpr (Scalar<T>) {
    value = decode_scalar<T>(json);
  } else if constexpr (NamedEnum<T>) {
    const auto names = names_of(value);
    const auto found = std::ranges::find(names, decode_scalar<std::string>(json));
    if (found == names.end()) throw UnknownName(json.get<std::string>());
    value = static_cast<T>(found - names.begin());
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(decode_scalar<int>(json));
  } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
    value = decode_scalar<std::string>(json);
  } else if constexpr (std::is_same_v<T, Plain>) {
    value = json.is_string()           ? Plain(decode_scalar<std::string>(json))
            : json.is_number_integer() ? Plain(decode_scalar<std::int64_t>(json))
                                       : Plain(decode_scalar<double>(json));
  } else if constexpr (Choice<T>) {
    decode_choice(json, value);
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) decode(json, *(value = typename T::value_type{}));
  } else if constexpr (Map<T>) {
    expect(json.is_object(), "an object");
    for (const auto& [name, item] : json.get_ref<const Json::object_t&>()) {
      decode(item, value.insert(value.end(), {name, {}})->second);
    }
  } else if constexpr (List<T>) {
    expect(json.is_array(), "a list");
    if constexpr (requires { value.resize(0); }) value.resize(json.size());
    expect(value.size() == json.size(), "three numbers");
    for (std::size_t i = 0; i < value.size(); ++i) decode(json[i], value[i]);
  } else {
    Decoder decoder{json};
    fields(decoder, value);
  }
}

// Encodes the value as MessagePack, which unlike JSON carries bytes that are not UTF-8.
std::string pack(const auto& value, bool portable = false) {
  std::string bytes;
  Json::to_msgpack(encode(value, portable), bytes);
  return bytes;
}

template <class T>
T unpack(std::string_view bytes) {
  T value{};
  decode(Json::from_msgpack(bytes), value);
  return value;
}

}  // namespace gpuexp::codec
