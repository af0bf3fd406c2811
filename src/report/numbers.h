// Formats numbers for people, in every output format.
#pragma once

#include "support/text.h"

namespace gpuexp::report {

// Returns three significant digits, and every digit before the point: "0.0123", "1.20", "1124".
std::string format_number(double value);

// Like `format_number`, but an integer has no decimals and a large count is scaled: "8.45 M".
std::string format_count(double value);

std::string format_time(double ns);        // "0.80 µs", "762 µs", "12.3 ms"
std::string format_energy(double joules);  // "310 µJ", "144 mJ", "1.07 J"
std::string format_error(double share);    // "0", "2.6e-02"
std::string format_percent(double share);  // "0.1%", "4.3%", "34%"

}  // namespace gpuexp::report
