#include "support/cpp_tokens.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "backend/cpu/rewrite.h"
#include "support/text.h"

namespace gpuexp {
namespace {

TEST(CppTokens, KeepLiteralsAndOperatorsWholeAndDropComments) {
  std::vector<std::string> texts;
  for (const Token& token : tokenize("a<<=1'0.5f/* \" */>>'\"' // b\nR\"x()\")x\"::c"))
    texts.push_back(token.text);
  EXPECT_EQ(join(texts, " "), "a <<= 1'0.5f > > '\"' R\"x()\")x\" :: c");
}

TEST(CppTokens, AListSplitsOnlyAtItsOwnCommas) {
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"> x", ""},
           {"P<a, Q<b, c>>, d> x, y", "P<a, Q<b, c>>|d"},
           {"(a > b), f(c, d), {e, f}) x", "(a > b)|f(c, d)|{e, f}"},
           {"n << 1, 2 < n, n <= 3, n >= 4>", "n << 1|2 < n|n <= 3|n >= 4"},
           {"a, >", "a|"},
           {"a, (b, c", "a|(b, c"}}) {
    const std::vector<Token> tokens = tokenize(text);
    std::vector<std::string> items;
    for (const Tokens item : TokenList(tokens).items) items.push_back(text_of(item));
    EXPECT_EQ(join(items, "|"), expected) << text;
  }
}

// Erasing up to a later function's brace would hide the mistake from the compiler.
TEST(CpuRewriting, LeavesAnUnclosedBraceUnclosed) {
  const std::string source = "# 1 \"k.cu\"\nvoid f() { { cudaFree(0); }\nvoid g() {}\n";
  const std::string rewritten = backend::cpu::rewrite_for_cpu(source, {});
  EXPECT_EQ(std::ranges::count(rewritten, '{'), std::ranges::count(rewritten, '}') + 1);
}

}  // namespace
}  // namespace gpuexp
