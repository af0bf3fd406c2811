#include "init/guess.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "core_types/element_type.h"
#include "init/writing.h"
#include "support/signature.h"
#include "support/text.h"

namespace gpuexp::init {
namespace {

// Returns true if the name, ignoring case and underscores, matches one of the globs in `patterns`.
bool is_like(const std::string& name, std::string_view patterns) {
  const std::string plain = replace_all(to_lower(name), "_", "");
  return std::ranges::any_of(split(patterns, ' '), [&](std::string_view pattern) {
    return matches_glob(std::string(pattern), plain);
  });
}

constexpr auto widths = "w nx *width* *cols *columns dimx xdim sizex xsize";
constexpr auto heights = "h ny *height* *rows dimy ydim sizey ysize";
constexpr auto depths = "nz depth dimz zdim sizez zsize";
constexpr auto pitches = "ld? *pitch *stride";
constexpr auto count_names = "n m size len length count total num numel *elem* *items dim";

bool is_integer(const TypeClues& type) {
  const auto element = parse_element_type(type.element);
  return element && !is_floating(*element);
}

// Data is signed, so that a missing sign or clamp shows. Likely inputs of a root stay positive.
std::string random_data(const std::string& name, const TypeClues& type) {
  if (is_integer(type)) return "floor(rand() * 100)";
  return is_like(name, "*var *variance* rstd* *prob* v vmemory") ? "rand()" : "randn()";
}

std::string scalar_value(const std::string& name, const TypeClues& type) {
  if (type.element == "bool") return "1";
  if (!is_integer(type)) return is_like(name, "eps*") ? "1e-5" : "1.5";
  if (is_like(name, "*offset* start* begin* first*")) return "0";
  if (is_like(name, "*bins* *buckets*")) return "256";
  return is_like(name, "*iter* *steps rep* rounds") ? "10" : "1";
}

class Guesser {
 public:
  Guesser(const std::vector<KernelDeclaration>& kernels, const SourceFile& file)
      : kernels_(kernels), first_(kernels.front()), file_(file), launch_(launch_clues(first_)) {
    // The first kernel may have no block size in its source.
    for (const KernelDeclaration& kernel : kernels) {
      const LaunchClues clues = launch_clues(kernel);
      if (launch_.block_size.empty() && clues.dimensions == launch_.dimensions)
        launch_.block_size = clues.block_size;
    }
  }

  Guess guess() && {
    for (const KernelDeclaration& kernel : kernels_) names_.take(kernel.name);
    for (const Parameter& parameter : first_.parameters)
      guess_.args.push_back(names_.take(parameter.name));
    guess_sizes();
    guess_block();
    for (const KernelDeclaration& kernel : kernels_) add_variant(kernel);
    for (std::size_t at = 0; at < first_.parameters.size(); ++at)
      clues_in(first_.parameters[at].type, file_).pointers > 0 ? add_buffer(at) : add_scalar(at);
    add_symbols();
    return std::move(guess_);
  }

 private:
  // Returns the first integer parameter that is not yet a size and passes the test, or "".
  std::string find_integer(const auto& test) const {
    for (std::size_t at = 0; at < first_.parameters.size(); ++at) {
      const TypeClues type = clues_in(first_.parameters[at].type, file_);
      if (type.pointers == 0 && type.lanes == 1 && is_integer(type) &&
          !has_param(guess_.args[at]) && !contains(sides_, guess_.args[at]) &&
          test(first_.parameters[at].name)) {
        return guess_.args[at];
      }
    }
    return {};
  }

  std::string integer_like(std::string_view patterns) const {
    return find_integer([&](const std::string& name) { return is_like(name, patterns); });
  }

  bool has_param(const std::string& name) const {
    return contains(guess_.params, name, &Setting::key);
  }

  void guess_sizes() {
    const auto add_side = [&](const std::string& name) {
      if (!name.empty()) sides_.push_back(name);
    };
    for (const char* patterns : {widths, heights, depths}) add_side(integer_like(patterns));
    const bool has_m_and_n =
        sides_.empty() && !integer_like("m").empty() && !integer_like("n").empty();
    if (has_m_and_n) {
      inner_ = integer_like("k");
      sides_ = {integer_like("n"), integer_like("m")};
    }
    if (sides_.empty()) {
      add_side(find_integer([&](auto& name) { return is_row_length(first_, name); }));
      if (!sides_.empty()) launch_.block_per_row = true;
      add_side(integer_like(count_names));
    }
    for (auto k = std::ssize(sides_); k < launch_.dimensions; ++k)
      add_side(find_integer([&](auto& name) { return is_bound(first_, name); }));
    const bool takes_a_size = !sides_.empty();
    if (!takes_a_size) add_side(names_.take("n"));
    if (std::ssize(sides_) < launch_.dimensions) sides_.resize(launch_.dimensions, sides_.back());
    if (!has_m_and_n && has_plain_rows()) return add_long_rows();
    add_equal_sides(takes_a_size);
  }

  // Whether the data is a matrix without a pitch, which the kernels go through in one dimension.
  bool has_plain_rows() const {
    const auto is_1d = [](const auto& kernel) { return launch_clues(kernel).dimensions == 1; };
    return sides_.size() == 2 && std::ranges::all_of(kernels_, is_1d) &&
           integer_like(pitches).empty();
  }

  // A few rows that are longer than any block expose a wrong stride, and a wrong loop over a row.
  void add_long_rows() {
    for (const std::string& name : sides_) guess_.params.push_back({name, "2048", "guess"});
    guess_.smoke = {sides_[0] + ": 2048", sides_[1] + ": 8"};
    guess_.check_at = {sides_[0] + ": 1025", sides_[1] + ": 7"};
  }

  // With equal sides, a wrong guess at which is which stays inside the buffers.
  void add_equal_sides(bool takes_a_size) {
    const std::size_t rank = sides_.size();
    for (const std::string& name : sides_) {
      if (has_param(name)) continue;
      guess_.params.push_back({name, rank == 1 ? "2^24" : rank == 2 ? "2048" : "256", "guess"});
      guess_.smoke.push_back(name + (rank == 1 ? ": 4096" : rank == 2 ? ": 64" : ": 16"));
      if (takes_a_size)
        guess_.check_at.push_back(name + (rank == 1 ? ": 1025" : rank == 2 ? ": 65" : ": 17"));
    }
    if (inner_.empty() || has_param(inner_)) return;
    guess_.params.push_back({inner_, "2048", "guess"});
    guess_.smoke.push_back(inner_ + ": 128");  // A K unlike M and N exposes a wrong stride.
    guess_.check_at.push_back(inner_ + ": 97");
  }

  void guess_block() {
    const int dimensions = launch_.dimensions;
    const long intended_block = std::strtol(file_.resolve(launch_.block_size).c_str(), nullptr, 10);
    const bool fits = dimensions == 1
                          ? intended_block >= 64 && intended_block <= 1024
                          : dimensions == 2 && intended_block >= 8 && intended_block <= 32;
    const long side = fits ? intended_block : dimensions == 1 ? 256 : dimensions == 2 ? 16 : 8;
    block_ = names_.take("block");
    guess_.params.push_back({block_, std::to_string(side),
                             fits ? "guess, from " + launch_.block_size + " in the kernel"
                             : dimensions > 1 ? "guess: threads along each side"
                                              : "guess; a list is swept: [128, 256]"});
  }

  std::string element_count() const { return join(sides_, " * "); }

  std::string launch_of(const KernelDeclaration& kernel) const {
    const LaunchClues clues = launch_clues(kernel);
    std::vector<std::string> threads = sides_;
    threads.resize(clues.dimensions, "1");
    // `block` fits the first kernel, which may have another number of dimensions.
    const std::string side = clues.dimensions == launch_.dimensions ? block_
                             : clues.dimensions == 1                ? "256"
                                                                    : "8";
    std::vector block(clues.dimensions, side);
    if (clues.has_1d_blocks) std::fill(block.begin() + 1, block.end(), "1");
    std::string launch =
        clues.dimensions > 1
            ? fmt::format("threads: [{}], block: [{}]", join(threads, ", "), join(block, ", "))
        : (clues.block_per_row || is_row_length(kernel, sides_[0])) && sides_.size() == 2
            ? fmt::format("grid: {}, block: {}", sides_[1], side)
            : fmt::format("threads: {}, block: {}", element_count(), side);
    // If no kernel declares the array, a helper function may. Needless shared memory does no harm.
    const bool in_helper = std::ranges::all_of(
        kernels_, [](const auto& k) { return dynamic_shared_in(k.body).empty(); });
    const std::string shared = dynamic_shared_in(in_helper ? file_.tokens : kernel.body);
    if (!shared.empty()) {
      const TypeClues type = clues_in(shared, file_);
      // The kernel may cast a shared array of bytes to a wider type.
      const bool raw = !knows(type) || is_like(type.element, "*char *int8t");
      launch += fmt::format(", shared: {} * {}", join(block, " * "),
                            raw ? "8" : scaled(type.lanes, "sizeof(" + element_of(type) + ")"));
    }
    return '{' + launch + (clues.cooperative ? ", cooperative: true}" : "}");
  }

  const std::string& template_argument(const Parameter& parameter) {
    const auto [entry, is_new] = template_names_.try_emplace(parameter.name);
    if (!is_new) return entry->second;
    const bool is_type = parameter.type == "class" || parameter.type == "typename";
    const bool is_block = parameter.name == launch_.block_size ||
                          is_like(parameter.name, "block blocksize blockdim *threads* tile*");
    const std::string given = file_.resolve(parameter.default_value);
    const bool is_plain =
        is_identifier(given) || (!given.empty() && std::ranges::all_of(given, is_digit));
    const std::string value = !is_type && is_block       ? block_
                              : given == "true"          ? "1"
                              : given == "false"         ? "0"
                              : is_plain                 ? given
                              : is_type                  ? "float"
                              : parameter.type == "bool" ? "1"
                                                         : "4";
    entry->second = names_.take(parameter.name);
    guess_.params.push_back({entry->second, value, "guess: a template argument"});
    return entry->second;
  }

  void add_variant(const KernelDeclaration& kernel) {
    std::vector<std::string> arguments;
    for (const Parameter& parameter : kernel.template_parameters) {
      if (parameter.name.empty() && !parameter.default_value.empty()) break;  // an enable_if
      arguments.push_back(template_argument(parameter));
    }
    guess_.variants.push_back(
        {variant_names_.take(replace_all(kernel.name, "::", "_")),
         arguments.empty() ? kernel.name : kernel.name + '<' + join(arguments, ", ") + '>',
         launch_of(kernel), kernel.signature});
  }

  bool knows(const TypeClues& type) const {
    return template_names_.contains(type.element) || parse_element_type(type.element);
  }

  std::string element_of(const TypeClues& type) const {
    if (template_names_.contains(type.element)) return template_names_.at(type.element);
    const auto element = parse_element_type(type.element).value_or(ElementType::float32);
    return element == ElementType::int32 ? "int" : std::string(name_of(element));
  }

  // Replaces a template's type parameter with its guessed value.
  TypeClues concrete(TypeClues type) const {
    const auto param = std::ranges::find(guess_.params, element_of(type), &Setting::key);
    type.element = param == guess_.params.end() ? element_of(type) : param->value;
    return type;
  }

  static std::string scaled(int factor, const std::string& size) {
    return factor == 1 ? size : fmt::format("{} * {}", factor, size);
  }

  void add_scalar(std::size_t at) {
    const Parameter& parameter = first_.parameters[at];
    const TypeClues type = clues_in(parameter.type, file_);
    std::string& argument = guess_.args[at];
    if (has_param(argument)) return;
    if (!knows(type)) {
      const char* form =
          is_like(parameter.type, "*cutensormap*")         ? "{tensor_map: BUFFER, box: [64, 64]}"
          : is_like(parameter.type, "*cudatextureobject*") ? "{texture: BUFFER}"
                                                           : "a list of fields: [BUFFER, {int: 5}]";
      guess_.gaps.push_back(fmt::format("replace {}, a {}, by {}", argument, parameter.type, form));
      return;
    }
    const bool row_length =
        is_integer(type) && sides_.size() > 1 && is_like(parameter.name, pitches);
    const std::string value =
        row_length ? sides_[0]
                   : scalar_value(parameter.name, type.element == "bool" ? type : concrete(type));
    const bool may_be_size = value == "1" && is_integer(type) && is_bound(first_, parameter.name);
    guess_.params.push_back(
        {argument, value,
         may_be_size ? "To do: this bounds an index; set it, and the buffers' sizes" : "guess"});
    if (type.lanes > 1) argument = '[' + join(std::vector(type.lanes, argument), ", ") + ']';
  }

  std::string size_of_buffer(const PointerUse& use) {
    if (use.extent == PointerUse::Extent::one) return "1";
    if (use.extent == PointerUse::Extent::one_per_block && launch_.dimensions == 1) {
      const bool rows = launch_.block_per_row && sides_.size() == 2;
      return rows ? sides_[1] : fmt::format("ceil({} / {})", element_count(), block_);
    }
    if (!inner_.empty() && !use.writes && factors_ < 2)
      return sides_[1 - factors_++] + " * " + inner_;
    return element_count();
  }

  // Atomics add in any order, and only small whole numbers then give one sum.
  bool adds_into_one_element() const {
    return std::ranges::any_of(kernels_, [](const KernelDeclaration& kernel) {
      return std::ranges::any_of(kernel.parameters, [&](const Parameter& parameter) {
        const PointerUse use = use_of(kernel, parameter.name);
        return use.atomically && use.extent == PointerUse::Extent::one &&
               !contains(parameter.type, "int");
      });
    });
  }

  void add_buffer(std::size_t at) {
    const TypeClues type = clues_in(first_.parameters[at].type, file_);
    const PointerUse use = use_of(first_, first_.parameters[at].name);
    const bool output = std::ranges::all_of(kernels_, [&](const KernelDeclaration& kernel) {
      const PointerUse own = use_of(kernel, kernel.parameters[at].name);
      return own.writes && !own.reads;
    });
    const std::string size = size_of_buffer(use);
    const std::string data = type.element == "bool" ? "floor(rand() * 2)"
                             : !is_integer(concrete(type)) && adds_into_one_element()
                                 ? "2 * floor(rand() * 4) - 3"
                                 : random_data(guess_.args[at], concrete(type));
    const std::string init = output ? "" : ", init: " + (use.atomically ? "0" : data);
    guess_.buffers.push_back({guess_.args[at],
                              fmt::format("{{type: {}, size: {}{}}}", element_of(type),
                                          scaled(type.lanes * use.elements_per_index, size), init),
                              output       ? "guess: an output, written in full"
                              : use.writes ? "guess: updated in place"
                                           : "guess: an input"});
    if (!knows(type) || type.pointers > 1) {
      guess_.buffers.back().comment =
          "guess: set the type and size for " + first_.parameters[at].type;
    }
  }

  void add_symbols() {
    for (const VariableDeclaration& variable : file_.variables) {
      const auto reads = [&](const auto& k) { return use_of(k, bare_name(variable.name)).reads; };
      const TypeClues clues = clues_in(variable.type, file_);
      if (variable.is_constant && !variable.has_initialiser &&
          std::ranges::any_of(kernels_, reads) && parse_element_type(clues.element))
        guess_.symbols.push_back({variable.name, random_data(variable.name, clues), "guess"});
    }
  }

  const std::vector<KernelDeclaration>& kernels_;
  const KernelDeclaration& first_;
  const SourceFile& file_;
  LaunchClues launch_;
  Guess guess_;
  Names names_;
  Names variant_names_;
  std::vector<std::string> sides_;  // the parameters that give the data's shape, x first
  std::string inner_;               // a matrix product's K
  std::size_t factors_ = 0;         // how many of the product's A and B have been found
  std::string block_;
  std::map<std::string, std::string> template_names_;  // each one's name in the experiment
};

}  // namespace

Guess guess_experiment(const std::vector<KernelDeclaration>& kernels, const SourceFile& file) {
  return Guesser(kernels, file).guess();
}

}  // namespace gpuexp::init
