// Replays the search on a space that has been measured in full, and prints how many members it
// tries before one is within 5% of the best. Each line of stdin is a member: the place of each of
// its parameters' values in that parameter's list, and then its time, or -1 if it failed.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <iterator>
#include <map>
#include <set>
#include <sstream>

#include "tune/search.h"

using namespace gpuexp;

int main() {
  std::vector<tune::Tried> all;
  std::map<Coordinates, double> times;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    const std::vector<double> numbers{std::istream_iterator<double>(words), {}};
    if (numbers.size() < 2) continue;
    all.push_back(
        {{numbers.begin(), numbers.end() - 1}, numbers.back() > 0 ? numbers.back() : INFINITY});
    times[all.back().coordinates] = all.back().time;
  }
  if (all.empty()) return 2;
  const double good = 1.05 * std::ranges::min(all, {}, &tune::Tried::time).time;
  constexpr int seeds = 60;
  double members = 0;
  double in_whole_batches = 0;
  for (int seed = 1; seed <= seeds; ++seed) {
    std::vector<tune::Tried> tried;
    std::set<Coordinates> taken;
    const tune::Untried untried{
        [&](std::mt19937_64& random) { return all[random() % all.size()].coordinates; },
        [&](const Coordinates& coordinates) {
          return times.contains(coordinates) && !taken.contains(coordinates);
        }};
    const auto is_good = [&](const tune::Tried& each) { return each.time <= good; };
    while (std::ranges::none_of(tried, is_good)) {
      for (const Coordinates& coordinates :
           tune::next_batch(untried, tried, tune::largest_batch, seed)) {
        taken.insert(coordinates);
        tried.push_back({coordinates, times[coordinates]});
      }
    }
    members += static_cast<double>(std::ranges::find_if(tried, is_good) - tried.begin() + 1);
    in_whole_batches += static_cast<double>(tried.size());
  }
  std::cout << "of " << all.size() << " members, " << std::round(members / seeds)
            << " on average, or " << std::round(in_whole_batches / seeds) << " in whole batches\n";
}
