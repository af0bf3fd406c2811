#include <gtest/gtest.h>

#include <array>
#include <random>

#include "config/refusal.h"
#include "core_types/to_string.h"
#include "expr/compile.h"
#include "expr/names.h"

namespace gpuexp::expr {
namespace {

Scope scope() {
  return {{"sm_count", 132}, {"n", 1000},    {"zero", 0},
          {"x", 2.0},        {"T", "int32"}, {"mode", "Warm"}};
}

Expression checked(const std::string& text, Use use) {
  Expression parsed = parse(text, {std::make_shared<Document>(Document{"e", text}), 1, 1});
  check_names(parsed, use, {{"n", "zero", "x", "T", "mode"}, {"in"}});
  return parsed;
}

Value value(const std::string& text) { return value_of(checked(text, Use::value), scope()); }

Program program_of(const std::string& text) {
  return compile(checked(text, Use::contents), scope(), {.buffer = [](const Term&) { return 0; }});
}

Number run(const Program& program, std::int64_t i, Fault& fault, std::uint64_t seed = 1) {
  std::array<std::int32_t, 3> elements{10, 20, 30};
  const View in{elements.data(), ElementType::int32, elements.size()};
  return evaluate({program.code.data(), static_cast<int>(program.code.size()), seed, &in}, i,
                  fault);
}

TEST(Expression, FollowsCWithPowersAndCeil) {
  const std::vector<std::pair<std::string, Value>> cases{
      {"1e6", 1'000'000},
      {"1_000_000", 1'000'000},
      {"2**20", 1 << 20},
      {"1 << 20", 1 << 20},
      {"0256", 256},
      {"0x100", 256},
      {"0x1e+1", 31},
      {"2.5e6", 2'500'000},
      {"2.0", 2.0},
      {"x * 2", 4.0},
      {"1e30", 1e30},
      {"2^3^2", 512},
      {"-2^2", -4},
      {"2^-2", 0.25},
      {"1 + 2 * 3 << 1", 14},
      {"-7 / 2", -3},
      {"-7 % 2", -1},
      {"7 / 2.0", 3.5},
      {"ceil(n / 256)", 4},
      {"(n + 255) / 256", 4},
      {"ceil(-7 / 2)", -3},
      {"ceil(n / 16 / 16)", 4},
      {"ceil(n / 256) + n / 256", 7},
      {"ceil((2^62 + 1) / 2)", (std::int64_t{1} << 61) + 1},
      {"floor(-0.5 * 3)", -2},
      {"min(3, 1, 2)", 1},
      {"MAX(1, 2.5)", 2.5},
      {"abs(-3)", 3},
      {"sqrt(n * 10)", 100},
      {"log2(64)", 6},
      {"6 & 3 | 8", 10},
      {"n & ~63", 960},
      {"sizeof(T)", 4},
      {"sizeof(float4)", 16},
      {"sizeof(unsigned long long)", 8},
      {"2 * SM_COUNT", 264},
      {"T == int", 1},
      {"T != float", 1},
      {"mode == warm", 1},
      {"n > 5 ? big : small", "big"},
      {"zero && 1 / zero", 0},
      {"n || 1 / zero", 1},
      {"!n", 0},
      {"true + 1", 2},
      {"'a b'", "a b"},
      {"-9223372036854775807 - 1", INT64_MIN},
      {"9007199254740993 == 9007199254740992", 0},
      {repeated("(", 64) + "1" + repeated(")", 64), 1},
      {repeated("1+", 2047) + "10", 2057}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(value(text), expected) << text;
}

TEST(Expression, IsRefusedAtTheColumnOfItsFault) {
  const std::string overflows =
      " overflows; integers reach 2^63 - 1, and real numbers such as 2.0 reach 1e308, so use "
      "smaller numbers";
  const std::string too_deep =
      "nesting is over the limit of 64 levels in an expression; make a part of it a parameter";
  const std::vector<Case> cases{
      {"1 +", "e:1:4: expected a value at the end of the expression"},
      {"(1", "e:1:3: expected ')' at the end of the expression"},
      {"n n", "e:1:3: expected an operator, not 'n'"},
      {"1 and 2", "e:1:3: write '&&' for 'and'"},
      {"32x8", "e:1:1: '32x8' is not a number; a list needs brackets: [32, 8]"},
      {"n = 1", "e:1:3: unexpected '=' in an expression; compare with '=='"},
      {"2 × n", "e:1:3: unexpected '×' in an expression; it is not plain ASCII, so type it again"},
      {"2 * zeor", "e:1:5: unknown name 'zeor'; did you mean 'zero'?"},
      {"ciel(n)", "e:1:1: unknown function 'ciel'; did you mean 'ceil'?"},
      {"sqrt(1, 2)", "e:1:1: sqrt() takes one number"},
      {"sizeof(flaot)", "e:1:8: unknown type 'flaot'; did you mean 'float'?"},
      {"1 + rand()",
       "e:1:5: only `init` and `equals` can use random numbers; write a fixed number here, or list "
       "several under `params`"},
      {"1 + i",
       "e:1:5: 'i' is an element's index: only `init` and `equals` have it; write a number or a "
       "parameter here"},
      {"n / zero",
       "e:1:1: 'n / zero' divides by zero (n = 1000, zero = 0); leave that case out with `where` "
       "or `?:`, as in `where: k > 0` or \"k > 0 ? n / k : 0\""},
      {"sqrt(-1)",
       "e:1:1: 'sqrt(-1)' has no real value; leave that case out with `where` or `?:`, as in "
       "`where: k > 0` or \"k > 0 ? n / k : 0\""},
      {"1.5 << 1",
       "e:1:1: '1.5 << 1' gives a fraction where a whole number is needed; round it with floor() "
       "or ceil()"},
      {"2^63", "e:1:1: '2^63'" + overflows},
      {"1 << 63", "e:1:1: '1 << 63'" + overflows},
      {"2^62 + 2^62", "e:1:1: '2^62 + 2^62'" + overflows},
      {"(-2)^63 / -1", "e:1:1: '(-2)^63 / -1'" + overflows},
      {repeated("(", 65) + "1" + repeated(")", 65), "e:1:66: " + too_deep},
      {repeated("-", 4000) + "1", "e:1:66: " + too_deep},
      {repeated("1+", 2048) + "1",
       "e:1:1: this expression is over the limit of 4,096 characters; make a part of it a "
       "parameter"}};
  for (const Case& c : cases) EXPECT_EQ(refusal([&] { value(c.given); }), c.expected);
}

TEST(Program, FaultsOnlyInTheBranchThatAnElementTakes) {
  const std::vector<std::tuple<std::string, int, Fault>> cases{
      {"i < 3 ? in[i] : -1", -1, Fault::none},
      {"in[i - 1] + n", 1030, Fault::none},
      {"i > 5 && n / zero", 0, Fault::none},
      {"T == int ? i : rand()", 3, Fault::none},
      {"in[i]", 0, Fault::index_out_of_range},
      {"in[0.5]", 0, Fault::fraction},
      {"i > 5 || n / zero", 0, Fault::division_by_zero}};
  for (const auto& [text, expected, expected_fault] : cases) {
    Fault fault = Fault::none;
    const Number number = run(program_of(text), 3, fault);
    EXPECT_EQ(fault, expected_fault) << text;
    EXPECT_TRUE(fault != Fault::none || number.whole == expected) << text;
  }
}

TEST(Program, FillsItsStackButNeverPassesIt) {
  const auto nested = [](int depth) {
    return repeated("i + (", depth) + "0.5" + repeated(")", depth);
  };
  Fault fault = Fault::none;
  EXPECT_EQ(run(program_of(nested(Stack::capacity - 1)), 2, fault).real, 62.5);
  EXPECT_NE(refusal([&] { program_of(nested(Stack::capacity)); }).find("limit of 32"),
            std::string::npos);
}

// A random integer expression of `i`, and its value by the compiler's own checked arithmetic.
struct Sample {
  std::string text;
  std::optional<std::int64_t> value;
};

Sample random_sample(std::mt19937_64& random, std::int64_t i, int depth) {
  if (depth == 0) {
    const auto number = static_cast<std::int64_t>(random() >> (1 + random() % 63));
    return random() % 3 == 0 ? Sample{"i", i} : Sample{std::to_string(number), number};
  }
  constexpr std::array operators{"+", "-", "*", "/", "%", "&", "<", "&&", "||"};
  const std::string op = operators[random() % operators.size()];
  const Sample left = random_sample(random, i, depth - 1);
  const Sample right = random_sample(random, i, static_cast<int>(random() % depth));
  Sample both{"(" + left.text + op + right.text + ")"};
  if (left.value && op == (*left.value != 0 ? "||" : "&&")) return {both.text, *left.value != 0};
  if (!left.value || !right.value) return both;
  const std::int64_t a = *left.value;
  const std::int64_t b = *right.value;
  std::int64_t result = op == "&" ? a & b : (op == "<" ? a < b : b != 0) ? 1 : 0;
  if (op == "+" && __builtin_add_overflow(a, b, &result)) return both;
  if (op == "-" && __builtin_sub_overflow(a, b, &result)) return both;
  if (op == "*" && __builtin_mul_overflow(a, b, &result)) return both;
  if ((op == "/" || op == "%") && b == 0) return both;
  return {both.text, op == "/" ? a / b : op == "%" ? a % b : result};
}

TEST(Program, AgreesWithTheTreeAndWithCheckedArithmetic) {
  std::mt19937_64 random(1);
  int faults = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const std::int64_t i = trial % 7;
    const Sample sample = random_sample(random, i, 1 + trial % 5);
    Fault fault = Fault::none;
    const Number flat = run(program_of(sample.text), i, fault);
    ASSERT_EQ(fault == Fault::none ? std::optional(flat.whole) : std::nullopt, sample.value)
        << sample.text;
    std::optional<std::int64_t> tree;
    refusal([&] { tree = whole_of(parse(sample.text, {}), {{"i", i}}); });
    ASSERT_EQ(tree, sample.value) << sample.text;
    faults += sample.value ? 0 : 1;
  }
  EXPECT_GT(faults, 200);
  EXPECT_LT(faults, 2500);
}

double mean_of(const std::string& text) {
  constexpr int count = 40'000;
  const Program program = program_of(text);
  Fault fault = Fault::none;
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += run(program, i, fault).as_real();
  return sum / count;
}

TEST(Random, HasTheRightMomentsAndIndependentCalls) {
  EXPECT_NEAR(mean_of("rand()"), 0.5, 0.006);
  EXPECT_NEAR(mean_of("rand()^2"), 1.0 / 3, 0.006);
  EXPECT_NEAR(mean_of("rand() * rand()"), 0.25, 0.006);
  EXPECT_NEAR(mean_of("randn()"), 0, 0.02);
  EXPECT_NEAR(mean_of("abs(randn()) < 1"), 0.6827, 0.01);
  EXPECT_NE(stream_of(1, "ab"), stream_of(1, "ba"));
  EXPECT_NE(uniform(stream_of(1, "a"), 0, 0), uniform(stream_of(2, "a"), 0, 0));
}

template <class Type, class Bits>
void expect_exact_and_nearest_even(double at_infinity) {
  const auto encode = [](double value) {
    Bits bits = 0;
    EXPECT_EQ(Type::encode(value, bits), Fault::none) << value;
    return bits;
  };
  for (int bits = 0; bits < Type::largest; ++bits) {
    const double low = Type::decode(bits);
    const double middle = (low + Type::decode(bits + 1)) / 2;
    ASSERT_EQ(encode(-low), bits | Type::sign);
    ASSERT_EQ(encode(middle), bits + bits % 2);
    ASSERT_EQ(encode(std::nextafter(middle, 0)), bits);
    ASSERT_EQ(encode(std::nextafter(middle, HUGE_VAL)), bits + 1);
  }
  EXPECT_EQ(Type::decode(encode(-HUGE_VAL)), -at_infinity);
  EXPECT_TRUE(std::isnan(Type::decode(encode(NAN))));
}

TEST(Element, SmallFloatsRoundToTheNearestEven) {
  expect_exact_and_nearest_even<Half, std::uint16_t>(HUGE_VAL);
  expect_exact_and_nearest_even<Bfloat16, std::uint16_t>(HUGE_VAL);
  expect_exact_and_nearest_even<Fp8E5m2, std::uint8_t>(HUGE_VAL);
  expect_exact_and_nearest_even<Fp8E4m3, std::uint8_t>(448);
  EXPECT_EQ(Half::decode(0x3C00), 1);
  EXPECT_EQ(Half::decode(1), 0x1p-24);
  EXPECT_EQ(Bfloat16::decode(0x4049), 3.140625);
  EXPECT_EQ(Fp8E4m3::decode(1), 0x1p-9);
  EXPECT_EQ(Fp8E5m2::decode(0x7B), 57344);
}

TEST(Element, StoresUpToEachTypesLimitAndNoFurther) {
  using enum ElementType;
  const std::vector<std::tuple<ElementType, double, double>> cases{
      {int8, 127, 128},         {int8, -128, -129},          {uint8, 255, 256},
      {uint16, 0, -1},          {int32, -0x1p31, 0x1p31},    {uint32, 0x1p32 - 1, 0x1p32},
      {int64, -0x1p63, 0x1p63}, {uint64, 0x1p63, 0x1p64},    {uint64, 0, -1},
      {half, 65504, 65520},     {float32, 0x1p127, 0x1p128}, {int32, 1, NAN},
      {fp8_e4m3, 448, 465},     {fp8_e5m2, -57344, -61440}};
  for (const auto& [type, inside, outside] : cases) {
    std::int64_t cell = 0;
    const View view{&cell, type, 1};
    EXPECT_EQ(store(view, 0, real_number(inside)), Fault::none) << inside;
    EXPECT_EQ(store(view, 0, real_number(outside)), Fault::does_not_fit) << outside;
    EXPECT_EQ(load(view, 0).as_real(), inside);
  }
}

}  // namespace
}  // namespace gpuexp::expr
