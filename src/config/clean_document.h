// Turns a file's bytes, as an editor saved them, into text that the YAML parser can take.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "config/node.h"

namespace gpuexp::config {

// Returns the offset of the first invalid UTF-8 byte or control character, or npos.
std::size_t first_unreadable(std::string_view text);

// Removes a byte-order mark and normalises line ends. Refuses text that is too long, is not UTF-8,
// or is indented with tabs.
std::shared_ptr<const Document> clean_document(std::string text, std::string name);

}  // namespace gpuexp::config
