#include "measure/check/show_columns.h"

namespace gpuexp::measure {

results::Figures compute_figures(Runner& runner, std::span<const Show> shows,
                                 const OwnBuffers& own) {
  using Of = Show::Aggregate::Of;
  results::Figures figures;
  for (const Show& show : shows) {
    std::vector<double> aggregates;
    for (const auto& [of, buffer] : show.aggregates) {
      const backend::Tally all =
          runner.device().tally(backend::Summarise{runner.workspace().live(own[buffer])});
      // `min` and `max` pass over a NaN, such as an unwritten element, but the sum does not.
      aggregates.push_back(of == Of::sum || std::isnan(all.sum) ? all.sum
                           : of == Of::min                      ? all.min
                                                                : all.max);
    }
    const expr::View view{aggregates.data(), ElementType::float64, std::ssize(aggregates)};
    const auto& code = show.program.code;
    const expr::StackMachine machine{code.data(), static_cast<int>(code.size()), show.program.seed,
                                     &view};
    expr::Fault fault = expr::Fault::none;
    const double value = evaluate(machine, 0, fault).as_real();
    figures.emplace_back(show.name,
                         fault == expr::Fault::none && std::isfinite(value) ? value : NAN);
  }
  return figures;
}

}  // namespace gpuexp::measure
