#include "plan/calls.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/function.h"
#include "config/keywords.h"
#include "config/load.h"
#include "core_types/to_string.h"
#include "plan/handles.h"
#include "support/signature.h"
#include "support/text.h"

namespace gpuexp::plan {
namespace {

using config::Expression;
using config::Settings;

// A real number keeps its decimal point, so that C++ reads it as one.
std::string cpp_text(const Value& value) {
  if (const auto* word = std::get_if<std::string>(&value)) return config::cpp_spelling(*word);
  const std::string text = to_string(value);
  const bool looks_whole = text.find_first_of(".e") == std::string::npos;
  return std::holds_alternative<double>(value) && looks_whole ? text + ".0" : text;
}

std::string define_text(const Expression& expression, const expr::Scope& scope) {
  std::string text = cpp_text(expr::value_of(expression, scope));
  if (text.ends_with('\\') || contains(text, '\n') || contains(text, "/*")) {
    expr::refuse(expression, scope, "would run past its macro's line",
                 "; remove any comment, line break or final backslash from it");
  }
  return text;
}

void define(Source& source, const std::string& name, std::string text) {
  std::erase_if(source.defines, [&](const auto& earlier) { return earlier.first == name; });
  source.defines.emplace_back(name, std::move(text));
}

// A parameter may stand for a whole option, or for what follows an option's `=`. An option whose
// parameter only other variants have is left out.
config::Flags with_values(config::Flags flags, const Context& context) {
  std::vector<std::string> words = flags.others;
  for (std::size_t k = 0; k < words.size(); ++k) {
    const std::size_t start = words[k].rfind('=') + 1;
    const bool is_argument = k > 0 && contains(std::array{"-l", "-L", "-U"}, flags.others[k - 1]);
    if (is_argument) continue;
    if (const Value* value = expr::look_up(context.scope, words[k].substr(start))) {
      words[k].replace(start, std::string::npos, to_string(*value));
    } else if (context.planned.varied.contains(words[k].substr(start))) {
      words[k].clear();
    }
  }
  if (words == flags.others) return flags;
  config::Flags read = config::read_flags(words, context.planned.experiment.directory, flags.at);
  flags.others = std::move(read.others);
  std::ranges::move(read.defines, std::back_inserter(flags.defines));
  std::ranges::move(read.include_directories, std::back_inserter(flags.include_directories));
  return flags;
}

std::string advice_for_unlinkable(const std::filesystem::path& file) {
  const std::string kind = file.extension().string();
  if (kind.starts_with(".h") || kind == ".cuh" || kind == ".inl")
    return "leave a header out of `source`, since it needs only its #include";
  if (is_python_file(file))
    return "give a Python file beside the call that uses it, as in `{python: \"NAME(x, y)\", "
           "source: FILE.py}`";
  if (contains(file.filename().string(), ".so"))
    return "leave it out of `source`, and for libNAME.so write `flags: [-LFOLDER, -lNAME]`";
  return "after the first, `source` takes .cu, .cpp, .cc, .cxx, .c, .o and .a files";
}

Source resolve_source(const Context& context) {
  const std::vector<config::Path>& paths = *context.setting(&Settings::source);
  Source source{.file = context.file(paths.front())};
  for (const config::Path& path : paths) {
    const auto file = context.file(path);
    if (file == source.file || contains(source.linked, file)) continue;
    if (!is_linkable(file)) {
      throw InputError(path.written.at, "this cannot be linked; {}", advice_for_unlinkable(file));
    }
    source.linked.push_back(file);
  }
  const config::Flags* flags = context.setting(&Settings::flags);
  for (const Settings* layer : context.layers) {
    if (layer->flags) {
      add_flags(&*layer->flags == flags
                    ? with_values(*flags, context)
                    : config::Flags{.include_directories = layer->flags->include_directories},
                source);
    }
    for (const auto& [name, value] : layer->defines) {
      const bool is_shared = layer == context.layers.front();
      if (!is_shared || !context.lacks_param_of(value))
        define(source, name, define_text(value, context.scope));
    }
  }
  return source;
}

std::string resolve_function(const config::Function& function, const expr::Scope& scope) {
  std::string name;
  for (const auto& piece : function.pieces) {
    const auto* expression = std::get_if<Expression>(&piece);
    if (expression == nullptr) {
      name += std::get<std::string>(piece);
      continue;
    }
    // A kernel may share its name with a numeric parameter, as `stride` might.
    const Value value = expr::value_of(*expression, scope);
    const bool is_own_name = name.empty() && !std::holds_alternative<std::string>(value);
    const auto* real = std::get_if<double>(&value);
    name += is_own_name ? expression->text : real != nullptr ? to_string(value) : cpp_text(value);
  }
  if (config::is_cpp_name(name)) return name;
  throw InputError(
      function.at, "the parameters make this '{}', which is not a function's name; {}", name,
      name.ends_with(".cu")
          ? "name the kernel here, and write this parameter as its `source`"
          : "give them values such as `reduce`, `float` or 256, without arguments or a launch");
}

Dim3 resolve_extent(const config::Extent& extent, std::string_view what, const Context& context) {
  Dim3 sizes{1, 1, 1};
  std::ranges::transform(extent.sizes, sizes.begin(),
                         [&](const Expression& size) { return context.whole(size, what, 1); });
  return sizes;
}

Launch resolve_launch(const Context& context) {
  const config::Extent& grid = *context.setting(&Settings::grid);
  Launch launch{.grid = resolve_extent(grid, grid.in_threads ? "`threads`" : "a grid", context),
                .block = resolve_extent(*context.setting(&Settings::block), "a block", context)};
  const config::Extent* clustered = context.setting(&Settings::cluster);
  const Dim3 cluster =
      clustered != nullptr ? resolve_extent(*clustered, "a cluster", context) : Dim3{1, 1, 1};
  for (std::size_t k = 0; k < cluster.size() && grid.in_threads; ++k)
    launch.grid[k] = ((launch.grid[k] - 1) / launch.block[k] / cluster[k] + 1) * cluster[k];
  if (clustered != nullptr) {
    launch.cluster = cluster;
    if (const std::string rule = cluster_error(launch.grid, cluster); !rule.empty())
      throw CudaRuleError(clustered->sizes[0].at, rule);
  }
  if (const Expression* shared = context.setting(&Settings::shared)) {
    launch.shared_bytes = context.whole(*shared, "`shared`", 0);
  }
  const Expression* cooperative = context.setting(&Settings::cooperative);
  launch.cooperative = cooperative != nullptr && context.holds(*cooperative);
  return launch;
}

void set_pointer(const expr::BufferPointer& address, const Expression& given,
                 const Context& context, const std::vector<Buffer>& buffers, Argument& argument) {
  if (argument.type)
    expr::refuse(given, context.scope, "is a pointer",
                 fmt::format("; leave out its type, and write just `{}`", given.text));
  if (!address.buffer) return;
  const Buffer& buffer = buffers[context.buffers[*address.buffer]];
  if (address.offset < 0 || address.offset > buffer.size) {
    expr::refuse(
        given, context.scope, fmt::format("points outside '{}'", buffer.name),
        fmt::format("; its offset is {}, and must be from 0 to {}{}", address.offset, buffer.size,
                    address.offset < 0 ? "; for room before the pointer, make the buffer larger, "
                                         "and pass a place further in"
                                       : ": offsets count elements, not bytes"));
  }
  argument.value = Argument::Pointer{context.buffers[*address.buffer], address.offset};
}

Argument resolve_argument(const config::Argument& given, const Context& context,
                          const std::vector<Buffer>& buffers) {
  Argument argument{.at = given.at};
  if (!given.value) {
    Argument::Fields fields;
    for (const config::Argument& field : given.fields) {
      fields.push_back(resolve_argument(field, context, buffers));
      if (given.is_table && !given.holds_values && !fields.back().is_address())
        expr::refuse(*field.value, context.scope, "is not a buffer",
                     "; if it is an argument of its own, move it out of `pointers`, and if it is a "
                     "struct's field, write {pointer_to: [a, b, {int: n}]}");
    }
    argument.text = fmt::format("[{}]", join(collect(fields, &Argument::text), ", "));
    argument.value = std::move(fields);
    argument.is_vector = given.is_vector;
    argument.is_table = given.is_table;
    argument.holds_values = given.holds_values;
    argument.text = argument.around(argument.text);
    return argument;
  }
  argument.text = given.value->text;
  if (given.type) argument.type = config::type_named(context.word(*given.type));
  if (const auto address =
          expr::pointer_of(*given.value, context.scope, context.planned.buffer_names)) {
    set_pointer(*address, *given.value, context, buffers, argument);
    if (!given.handle) return argument;
  }
  if (given.handle) {
    auto* pointer = std::get_if<Argument::Pointer>(&argument.value);
    if (pointer == nullptr)
      expr::refuse(*given.value, context.scope, "is not a buffer",
                   "; `texture` and `tensor_map` take a name from `buffers`");
    pointer->handle = resolve_handle(given, buffers[pointer->buffer], pointer->offset, context);
    argument.text = fmt::format("{{{}: {}}}", given.handle->is_texture ? "texture" : "tensor_map",
                                argument.text);
    return argument;
  }
  const expr::Number number = expr::number_of(*given.value, context.scope);
  std::int64_t cell = 0;
  if (argument.type && expr::store({&cell, *argument.type, 1}, 0, number) != expr::Fault::none) {
    expr::refuse(*given.value, context.scope,
                 fmt::format("does not fit {}", name_of(*argument.type)),
                 "; change the value or the type");
  }
  argument.value = number.whole;
  if (number.is_real) argument.value = number.real;
  return argument;
}

Call resolve_call(const config::Step& step, const Context& context,
                  const std::vector<Buffer>& buffers) {
  using Kind = config::Step::Kind;
  if (step.kind == Kind::python) {
    Call call{.kind = CallKind::python, .at = step.python.at};
    if (context.setting(&Settings::source) != nullptr) call.source = resolve_source(context);
    resolve_python(step, context, buffers, call);
    return call;
  }
  Call call{.kind = step.kind == Kind::kernel ? CallKind::kernel
                    : step.kind == Kind::host ? CallKind::host
                                              : CallKind::cpu,
            .source = resolve_source(context),
            .function = resolve_function(step.function, context.scope),
            .at = step.function.at,
            .args_at = step.function.at};
  if (is_python_file(call.source.file))
    throw InputError(call.at,
                     "its source is a Python file; write it as {{python: \"{}(...)\"}}, or for C++ "
                     "code, make its .cu file the first or only `source`",
                     call.function);
  if (call.kind == CallKind::kernel) call.launch = resolve_launch(context);
  if (const config::Argument* args = context.setting(&Settings::args)) {
    call.args_at = args->at;
    call.args =
        collect(args->fields, [&](auto& arg) { return resolve_argument(arg, context, buffers); });
  }
  return call;
}

void add_calls(const std::vector<config::Step>& steps, Context& context,
               const std::vector<Buffer>& buffers, std::vector<Call>& calls) {
  constexpr std::size_t max_calls = 10'000;
  // The limit on iterations is higher, since `where` may exclude most of them.
  constexpr double max_iterations = 100 * max_calls;
  for (const config::Step& step : steps) {
    context.layers.push_back(&step.settings);
    if (step.steps.empty()) {
      calls.push_back(resolve_call(step, context, buffers));
    } else {
      const Sweep loop(pointers_to(step.loop), step.where);
      expr::Scope scratch_scope = context.scope;
      std::mt19937_64 random;  // NOLINT(*-random-generator-seed)
      context.loop_iterations += loop.guess(scratch_scope, random).tested;
      if (context.loop_iterations > max_iterations)
        throw InputError(step.function.at,
                         "this is over the limit of 1,000,000 iterations of `for`; launch them "
                         "from a C++ function, and name that as {host: FUNCTION}");
      loop.walk(context.scope, [&](const Coordinates&) {
        add_calls(step.steps, context, buffers, calls);
        return true;
      });
    }
    context.layers.pop_back();
    if (calls.size() > max_calls)
      throw InputError(
          step.function.at,
          "this is over the limit of 10,000 steps; shorten the `for` (timing needs no loop), or "
          "launch them from a C++ function, and name that as {host: FUNCTION}");
  }
}

// Describes the first argument that the device does not support, or returns "".
std::string_view unsupported_argument(const std::vector<Argument>& arguments,
                                      const DeviceInfo& device) {
  for (const Argument& argument : arguments) {
    if (const auto* fields = std::get_if<Argument::Fields>(&argument.value)) {
      if (const auto reason = unsupported_argument(*fields, device); !reason.empty()) return reason;
    }
    const auto* pointer = std::get_if<Argument::Pointer>(&argument.value);
    if (pointer == nullptr || !pointer->handle) continue;
    const bool is_map = std::holds_alternative<TensorMap>(*pointer->handle);
    if (device.compute_capability() < (is_map ? 90 : 1))
      return is_map ? "needs a GPU of sm_90 or newer: a tensor map" : "needs a GPU: a texture";
  }
  return {};
}

std::string exceeded_limit(const Launch& launch, const DeviceInfo& device) {
  if (launch.cluster && volume(*launch.cluster) > 1 && device.compute_capability() < 90)
    return "needs a GPU of sm_90 or newer: a cluster";
  const auto within = [](const Dim3& size, const Dim3& limit) {
    return std::ranges::equal(size, limit, std::less_equal());
  };
  const Dim3& block = launch.block;
  if (static_cast<double>(block[0]) * block[1] * block[2] > device.max_threads_per_block) {
    return fmt::format(
        "a block of {} is over the device's limit of {} threads; use a smaller `block`",
        to_string(block), device.max_threads_per_block);
  }
  if (!within(block, device.max_block)) {
    return fmt::format(
        "a block of {} is over the device's limit of {}; put the largest extent of `block` first, "
        "in x",
        to_string(block), to_string(device.max_block));
  }
  if (!within(launch.grid, device.max_grid)) {
    return fmt::format(
        "a grid of {} is over the device's limit of {}; put the largest extent first, in x, or "
        "launch fewer blocks (`grid` counts blocks, and `threads` threads)",
        to_string(launch.grid), to_string(device.max_grid));
  }
  if (launch.shared_bytes <= device.max_shared_bytes_per_block) return {};
  return fmt::format(
      "{} bytes of shared memory are over the device's limit of {}; lower `shared`, which is bytes "
      "for each block",
      launch.shared_bytes, device.max_shared_bytes_per_block);
}

}  // namespace

void add_flags(const config::Flags& flags, Source& source) {
  auto& folders = source.include_directories;
  std::erase_if(folders,
                [&](const auto& folder) { return contains(flags.include_directories, folder); });
  folders.insert(folders.begin(), flags.include_directories.begin(),
                 flags.include_directories.end());
  source.flags.insert(source.flags.end(), flags.others.begin(), flags.others.end());
  for (const auto& [name, text] : flags.defines) define(source, name, text);
}

std::vector<Call> resolve_calls(const std::vector<config::Step>& steps, Context& context,
                                const std::vector<Buffer>& buffers) {
  std::vector<Call> calls;
  context.loop_iterations = 0;
  add_calls(steps, context, buffers, calls);
  return calls;
}

std::string exceeded_limit(const std::vector<Call>& calls, const DeviceInfo& device) {
  for (const Call& call : calls) {
    if (call.kind == CallKind::host && !device.traits.runs_host_code) {
      return fmt::format("needs a GPU: {} is a host function", call.function);
    }
    if ((call.kind == CallKind::host || call.python) && device.has_old_driver())
      return fmt::format(
          "launchers and Python need a driver for CUDA 12.4 or newer, and this one is for {}; "
          "update the NVIDIA driver",
          device.driver);
    if (is_mangled(call.function) && device.compute_capability() == 0)
      return "needs a GPU: its kernel is named by its symbol; for the CPU, give its C++ name";
    if (const auto reason = unsupported_argument(call.args, device); !reason.empty())
      return std::string(reason);
    if (std::string limit = exceeded_limit(call.launch, device); !limit.empty()) return limit;
  }
  return {};
}

}  // namespace gpuexp::plan
