// Parses an expression, and requires its flat code to agree with its tree.
#include <array>
#include <cstdlib>

#include "expr/compile.h"
#include "expr/names.h"
#include "target.h"

using namespace gpuexp;

void read_input(std::string_view bytes) {
  constexpr std::int64_t i = 5;
  const expr::Scope scope{{"n", std::int64_t{1000}}, {"x", 0.5}, {"T", "float"}, {"i", i}};
  const expr::Names names{{"n", "x", "T"}, {"in"}};
  const auto document = std::make_shared<Document>(Document{"e", std::string(bytes)});
  const expr::Expression expression = expr::parse(bytes, {document, 1, 1});
  expr::check_names(expression, expr::Use::contents, names);

  const expr::Program program =
      expr::compile(expression, scope, {.buffer = [](const expr::Term&) { return 0; }});
  std::array<float, 8> elements{1, -2, 0.5, HUGE_VALF, NAN};
  const expr::View in{elements.data(), ElementType::float32, elements.size()};
  expr::Fault fault = expr::Fault::none;
  const expr::Number flat =
      evaluate({program.code.data(), static_cast<int>(program.code.size()), 1, &in}, i, fault);
  for (int type = 0; type <= static_cast<int>(ElementType::float64); ++type) {
    std::int64_t cell = 0;
    expr::store({&cell, static_cast<ElementType>(type), 1}, 0, flat);
  }

  expr::Evaluator evaluator{expression, scope};
  const expr::Number tree = evaluator.number(*expression.root);  // throws if it reads or draws
  const bool same =
      flat.is_real == tree.is_real && flat.whole == tree.whole && flat.real == tree.real;
  if (fault != evaluator.fault || (fault == expr::Fault::none && !same)) std::abort();
}
