#include "compile/unit.h"

#include <fmt/core.h>

#include "support/files.h"
#include "support/signature.h"

namespace gpuexp::compile {

namespace {

// The second copy of the defines makes the compiler warn if the file has changed one.
std::string with_defines(const Source& source, const fs::path& file) {
  std::string defines;
  for (const auto& [name, value] : source.defines)
    defines += fmt::format("#define {} {}\n", name, value);
  return fmt::format("{0}#include \"{1}\"\n{0}", defines, file.string());
}

// `number` tells the module's sources apart. Every pass gets the probes, whether or not it calls
// them, so that the same PTX serves all.
std::string probes_for(const Source& source, std::size_t number) {
  if (!source.pass) return {};
  return fmt::format("#define GPUEXP_SOURCE {}\n#include \"gpuexp/probes.h\"\n", number);
}

}  // namespace

void Unit::write_into(const fs::path& folder) const {
  write_file(folder / backend::wrapper_file, wrapper());
  fs::create_symlink(library_directory() / backend::open_logger_link,
                     folder / backend::open_logger_link);
  for (std::size_t i = 0; i < source.linked.size(); ++i) {
    const fs::path given = folder / backend::linked_file(source, i);
    is_compiled(given)
        ? fs::create_symlink(source.linked[i], given)
        : write_file(given, probes_for(source, i + 1) + with_defines(source, source.linked[i]));
  }
}

std::string Unit::wrapper() const {
  std::string text =
      "#include \"gpuexp/entries.h\"\n" + probes_for(source, 0) + with_defines(source, source.file);
  text += toolchain->epilogue();
  if (!probed.empty()) text += fmt::format("namespace gpuexp_probe {{ using ::{}; }}\n", probed);
  int id = 0;
  for (const auto& name : exports.functions) {  // C++ cannot name a kernel by its symbol
    text += fmt::format("{}GPUEXP_FUNCTION({}, {})\n", is_mangled(name) ? "// " : "", id++, name);
  }
  for (const auto& name : exports.symbols)
    text += fmt::format("GPUEXP_VARIABLE({}, {})\n", id++, name);
  return text;
}

}  // namespace gpuexp::compile
