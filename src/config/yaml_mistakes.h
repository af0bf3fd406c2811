// Detects common mistakes in typing YAML, and explains how to fix each. Every function
// here throws InputError.
#pragma once

#include <string>
#include <vector>

#include "config/node.h"

namespace gpuexp::config {

// Refuses a quote that is never closed, and a leading `!` that YAML took for a tag.
void check_scalar(const Node& scalar, std::string_view tag);

// Refuses text such as `n:5`, which YAML takes for one word.
void check_space_after_colon(std::string_view text, const Position& at);

// Refuses the items of a `[ ]` list where YAML has cut `min(a, b)` or `k<a, b>` in two.
void check_not_split(const std::vector<NodePtr>& items);

// Refuses the items of a list where `[1,000, 2,000]` was meant as two numbers.
void check_no_grouped_digits(const std::vector<NodePtr>& items);

// `items` alternates a map's keys and values, and `key` indexes the key without a value.
[[noreturn]] void refuse_missing_value(const std::vector<NodePtr>& items, std::size_t key);

[[noreturn]] void refuse_repeated_key(const Node& key, int first_line);
[[noreturn]] void refuse_second_document(const Node& first, const Node& second);
[[noreturn]] void refuse_nesting(const Position& at);
[[noreturn]] void refuse_syntax(Position at, std::string_view parser_message);

}  // namespace gpuexp::config
