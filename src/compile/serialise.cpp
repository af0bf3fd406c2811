#include "compile/serialise.h"

#include <nlohmann/json.hpp>

// An optional is a list of at most one.
template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& list, const std::optional<T>& value) {
    list = value ? json::array({*value}) : json::array();
  }
  static void from_json(const json& list, std::optional<T>& value) {
    if (!list.empty()) value = list.front().get<T>();
  }
};

namespace gpuexp {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CodeFacts, registers, shared_bytes, local_bytes, spill_bytes,
                                   hash, removed, instructions, read_from)
}

namespace gpuexp::compile {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shape, form, element, is_bool, size_bytes, align_bytes,
                                   type_name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Location, module, in_cubin, symbol, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entry, location, parameters, code)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Variable, location, name, shape)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Module, error, missing, inputs, identity, entries, variables)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest, module_file, module_hash, module)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Modules, device, compiler, built, index_by_unit)

namespace {

// MessagePack, unlike JSON, carries paths and messages that are not UTF-8.
std::string packed(const nlohmann::json& value) {
  std::string bytes;
  nlohmann::json::to_msgpack(value, bytes);
  return bytes;
}

}  // namespace

std::string serialise(const Manifest& manifest) { return packed(manifest); }
std::string serialise(const Modules& modules) { return packed(modules); }
Manifest parse_manifest(std::string_view bytes) { return nlohmann::json::from_msgpack(bytes); }
Modules parse_modules(std::string_view bytes) { return nlohmann::json::from_msgpack(bytes); }

}  // namespace gpuexp::compile
