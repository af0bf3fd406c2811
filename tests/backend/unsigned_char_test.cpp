#include <gtest/gtest.h>

#include "core_types/element_type.h"

namespace gpuexp {
namespace {

TEST(UnsignedChar, PlainCharFollowsTheMachineAndCudasVectorsStaySigned) {
  EXPECT_EQ(parse_element_type("char"), ElementType::uint8);
  EXPECT_EQ(parse_element_type("signed char"), ElementType::int8);
  EXPECT_EQ(parse_vector_type("char4").value().element, ElementType::int8);
  EXPECT_EQ(parse_vector_type("uchar4").value().element, ElementType::uint8);
}

}  // namespace
}  // namespace gpuexp
