#include "measure/check/decoys.h"

#include <fmt/core.h>

#include <algorithm>

#include "measure/check/rounding.h"
#include "support/text.h"

namespace gpuexp::measure {
namespace {

using backend::Distance;
using backend::Tally;

constexpr double much_nearer =
    4;  // a variant must be this many times nearer than a decoy that passes
constexpr double rtol_of_change = 10;  // the error may be this many `rtol`s of the kernel's change

double mean_of(const Tally& tally) { return tally.count > 0 ? tally.sum / tally.count : 0; }

// Returns the share of a value that a few roundings can come to.
double rounding_in(ElementType type) {
  return 4 * epsilon_of(is_floating(type) ? type : ElementType::bfloat16);
}

// Whatever is derived from an input must fit it, or right code might crash.
bool can_redraw_alone(const Task& task, std::size_t input) {
  const auto reads_it = [&](const std::optional<Contents>& init) { return reads(init, input); };
  const auto draws_weights = [](const Call& step) {
    return step.python && step.python->draws_weights;
  };
  const Buffer& buffer = task.buffers[input];
  return !buffer.converted_from && is_floating(buffer.type) && is_random(buffer.init) &&
         std::ranges::all_of(task.setup.calls, draws_weights) &&
         std::ranges::none_of(task.buffers, reads_it, &Buffer::init) &&
         std::ranges::none_of(task.symbols, reads_it, &Symbol::init);
}

class DecoyTest {
 public:
  DecoyTest(Runner& runner, const Runnable& runnable, std::size_t buffer, const Rule& rule,
            Answer& answer, const Difference& difference)
      : runner_(runner),
        runnable_(runnable),
        buffer_(buffer),
        rule_(rule),
        answer_(answer),
        difference_(difference),
        name_(runner.workspace().name(buffer)),
        stated_(rule.answer ? std::get_if<expr::Program>(&*rule.answer) : nullptr) {}

  std::optional<Weakness> run(const AnswerFor& answer_for) {
    const bool is_exact = rule_.rtol == 0 && rule_.atol == 0;
    const std::vector<Decoy> decoys = is_exact ? std::vector<Decoy>() : make_decoys();
    std::vector<backend::Pass> passes{backend::Summarise{expected()}};
    for (const Decoy& decoy : decoys)
      passes.emplace_back(Distance{decoy.view, expected(), decoy.shift});
    const std::vector<Tally> found = runner_.device().tally_each(passes);
    if (auto weakness = answer_without_numbers(found[0])) return weakness;
    if (auto weakness = constant_answer(found[0], is_exact); weakness || is_exact) return weakness;
    for (std::size_t k = 0; k < decoys.size(); ++k) {
      if (auto weakness = against(decoys[k], found[k + 1])) return weakness;
    }
    if (auto weakness = against_mean(found[0])) return weakness;
    if (auto weakness = against_other_draws(answer_for)) return weakness;
    return lost_in_atol();
  }

  // A rule that ignores the order of the elements is tried with zeros, with the buffer as it
  // started and, if it sorts, with each input.
  std::optional<Weakness> run_unordered() {
    std::vector<Decoy> decoys{{"a buffer of zeros"}};
    for (const Decoy& decoy : make_decoys()) {
      const bool applies =
          decoy.shift == 0 && (rule_.as == Rule::As::sorted || !decoy.is_other_input);
      if (applies && decoy.view.type == actual().type && decoy.view.size == actual().size)
        decoys.push_back(decoy);
    }
    const Array copy(runner_.device(), actual());  // comparing may sort it
    for (const Decoy& decoy : decoys) {
      runner_.device().enqueue(decoy.view.size == 0
                                   ? backend::Pass(backend::FillPattern{bytes_of(copy.view), 0})
                                   : backend::Copy{bytes_of(copy.view), bytes_of(decoy.view)});
      if (answer_.difference(name_, copy.view, rule_).wrong) continue;
      return Weakness{fmt::format("{} would pass as {} under its `check`; remove `as` there, to "
                                  "compare it element by element, or lower `atol`",
                                  decoy.name, name_),
                      true};
    }
    return std::nullopt;
  }

 private:
  struct Decoy {
    std::string name;
    expr::View view;
    std::int64_t shift = 0;
    bool is_other_input = false;
  };

  const expr::View& expected() const { return answer_.view(); }
  const expr::View& actual() const { return runner_.workspace().live(buffer_); }

  std::vector<Decoy> make_decoys() const {
    std::vector<Decoy> decoys;
    const std::vector<expr::View> starts = runner_.workspace().starting_buffers();
    for (const std::size_t i : runnable_.uses) {
      if (starts[i].size != expected().size) continue;
      const std::string& input = runner_.workspace().name(i);
      decoys.push_back({i == buffer_ ? input + " as it started" : "a copy of " + input, starts[i],
                        0, i != buffer_});
    }
    if (expected().size > 1) decoys.push_back({"the answer shifted by one element", expected(), 1});
    return decoys;
  }

  std::vector<std::string> unset_constants() const {
    std::vector<std::string> names;
    for (const Call& call : runner_.task().variants[runnable_.owner.variant].steps.calls) {
      for (const std::string& name : call.unset) {
        if (names.size() < 6 && std::ranges::count(names, name) == 0) names.push_back(name);
      }
    }
    return names;
  }

  std::optional<Weakness> answer_without_numbers(const Tally& values) const {
    const bool is_meant = stated_ != nullptr && !expr::uses(*stated_, expr::Op::read);
    if (is_meant || std::isfinite(values.sum) ||
        runner_.device().tally(Distance{expected(), expected()}).count > 0)
      return std::nullopt;
    return Weakness{
        fmt::format("every element of {} is infinite or NaN, which hides any error; use "
                    "inputs that keep the answer in range",
                    name_),
        true};
  }

  std::optional<Weakness> constant_answer(const Tally& values, bool is_exact) const {
    const bool is_meant = stated_ != nullptr && !expr::uses(*stated_, expr::Op::read);
    const bool has_input = std::ranges::any_of(runnable_.uses, [&](std::size_t i) {
      return !runner_.workspace().is_output(i) && !runnable_.changes.contains(i);
    });
    const bool is_zero = values.min == 0 && values.max == 0;
    if (is_meant || !has_input || values.min != values.max ||
        (!is_zero && (is_exact || values.count == 1)))
      return std::nullopt;
    const std::vector<std::string> unset = unset_constants();
    return Weakness{
        fmt::format(
            "every element of {} is {}, so a kernel that reads nothing would pass; {}", name_,
            values.min,
            unset.empty()
                ? "give the inputs values that vary, such as randn()"
                : fmt::format("nothing sets {}: add `symbols: {{{}: randn()}}` to the experiment",
                              join(unset, ", "), unset.front())),
        true};
  }

  std::optional<Weakness> against(const Decoy& decoy, const Tally& distance) {
    if (distance.count > 0 && distance.max == 0) {
      const bool states_copy = stated_ != nullptr && stated_->code.size() == 2;  // `in[i]`
      if (!decoy.is_other_input || states_copy || !passes(decoy) ||
          (stated_ != nullptr && !expr::uses(*stated_, expr::Op::read)))
        return std::nullopt;
      return Weakness{
          fmt::format("{0} would pass as {1}; use data that the kernel changes, such as randn(), "
                      "or if a copy is meant, say so with `check: {{{1}: exact}}`",
                      decoy.name, name_),
          true};
    }
    if (difference_.max_error == 0) return std::nullopt;
    if (auto weakness = if_as_near(decoy, distance)) return weakness;
    const double allowed = rtol_of_change * rule_.rtol;
    const auto is_beyond = [&](double max, double mean) {
      return max > allowed * distance.max || mean > allowed * mean_of(distance);
    };
    if (decoy.shift != 0 || allowed == 0 ||
        !is_beyond(difference_.max_error, difference_.mean_error))
      return std::nullopt;
    const Tally excess =
        runner_.device().tally(Distance{actual(), expected(), 0, rounding_in(actual().type)});
    if (!is_beyond(excess.max, mean_of(excess))) return std::nullopt;
    return Weakness{fmt::format(
        "the answer is within {:.2g} of {}, and the tolerance hides that {} is off by {:.2g}; "
        "lower the tolerance with `check: {{{}: {{rtol: R, atol: A}}}}`, or add parameters that "
        "make the change larger: `check_at: [{{NAME: VALUE}}]`",
        distance.max, decoy.name, name_, difference_.max_error, name_)};
  }

  // An answer far from zero gets a tolerance that may hide how its elements differ from each other.
  std::optional<Weakness> against_mean(const Tally& values) {
    const double mean = mean_of(values);
    const bool is_offset = values.min < values.max && values.max - values.min < std::fabs(mean);
    if (!is_offset || difference_.max_error == 0 || !is_floating(expected().type))
      return std::nullopt;
    const Array constant(runner_.device(), expected());
    runner_.device().enqueue(backend::FillValue{constant.view, mean});
    const Decoy decoy{"its own mean", constant.view};
    return against(decoy, runner_.device().tally(Distance{decoy.view, expected()}));
  }

  // A given tolerance may hide all that one input does to the answer. Each such decoy costs a run
  // of the answer's source, so they are tried only on an output that the default tolerance refuses.
  std::optional<Weakness> against_other_draws(const AnswerFor& answer_for) {
    const Rule usual{.rtol = std::max(default_rtol(actual().type), default_rtol(expected().type)),
                     .nan_ok = true};
    if (rule_.is_default || difference_.max_error == 0 || answer_.accepts(actual(), usual))
      return std::nullopt;
    const std::vector<Buffer>& buffers = runner_.task().buffers;
    for (std::size_t input = 0; input < buffers.size(); ++input) {
      if (!can_redraw_alone(runner_.task(), input)) continue;
      const Answer* other = answer_for({.redrawn = input});
      if (other == nullptr || answer_.accepts(other->view(), usual)) continue;
      const Decoy decoy{"the answer for another " + buffers[input].name, other->view()};
      const Tally distance = runner_.device().tally(Distance{decoy.view, expected()});
      if (auto weakness = if_as_near(decoy, distance)) return weakness;
    }
    return std::nullopt;
  }

  std::optional<Weakness> if_as_near(const Decoy& decoy, const Tally& distance) {
    if (much_nearer * difference_.max_error <= distance.max || !passes(decoy)) return std::nullopt;
    return Weakness{
        fmt::format("{} would pass too, and is off by {:.2g} where {} is off by {:.2g}; lower the "
                    "tolerance with `check: {{{}: {{rtol: R, atol: A}}}}`, or use data on which "
                    "right and wrong differ more",
                    decoy.name, distance.max, name_, difference_.max_error, name_)};
  }

  bool passes(const Decoy& decoy) {
    expr::View shifted = decoy.view;
    shifted.data = bytes_of(shifted).data + decoy.shift * size_of(shifted.type);
    shifted.size -= decoy.shift;
    const backend::Tolerance tolerance{rule_.rtol, answer_.absolute_tolerance(rule_), true};
    return runner_.device().tally(backend::FindWrong{shifted, expected(), tolerance}).count == 0 ||
           (difference_.nudged != nullptr && decoy.shift == 0 && is_floating(shifted.type) &&
            is_within_rounding(runner_.device(), shifted, answer_, *difference_.nudged, rule_));
  }

  // Some elements of any signed answer are near zero. This finds answers with far more of them.
  std::optional<Weakness> lost_in_atol() {
    if (!difference_.needs_atol) return std::nullopt;
    const double atol = answer_.absolute_tolerance(rule_);
    const Tally small = runner_.device().tally(backend::FindSmall{expected(), atol});
    if (small.count < 4 || small.count <= std::max(10 * rule_.rtol, 1e-3) * expected().size)
      return std::nullopt;
    const Tally error =
        runner_.device().tally(Distance{.a = actual(), .b = expected(), .small = atol});
    if (much_nearer * error.sum <= small.sum) return std::nullopt;
    return Weakness{
        fmt::format("{} of {} elements of {} are smaller than the `atol` of {:.2g}, and are off by "
                    "up to {:.2g}; "
                    "give a smaller one, with `check: {{{}: {{atol: A}}}}`",
                    small.count, expected().size, name_, atol, error.max, name_)};
  }

  Runner& runner_;
  const Runnable& runnable_;
  std::size_t buffer_;
  const Rule& rule_;
  Answer& answer_;
  const Difference& difference_;
  const std::string& name_;
  const expr::Program* stated_;  // the answer, if `equals` states it
};

}  // namespace

std::optional<Weakness> find_weakness(Runner& runner, const Runnable& runnable, std::size_t buffer,
                                      const Rule& rule, Answer& answer,
                                      const Difference& difference, const AnswerFor& answer_for) {
  DecoyTest test(runner, runnable, buffer, rule, answer, difference);
  return rule.as == Rule::As::elements ? test.run(answer_for) : test.run_unordered();
}

}  // namespace gpuexp::measure
