#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

#include "common/writer.hpp"

namespace skald {

// Counts lengths of time in fixed buckets, from a commit's to a business process's.
class Histogram {
 public:
  void add(std::chrono::duration<double, std::milli> length) {
    ++counts_[std::ranges::lower_bound(bounds_ms, length.count()) - bounds_ms.begin()];
    sum_ms_ += length.count();
  }

  // {sum_ms, buckets: [[upper bound in ms, count]]}. The last bound is nil, and the counts are not cumulative.
  void write(Writer out) const {
    Writer buckets = MapWriter{out}.field("sum_ms", sum_ms_).key("buckets");
    buckets.list(counts_.size());
    for (std::size_t index = 0; index < counts_.size(); ++index) {
      buckets.list(2);
      index < bounds_ms.size() ? buckets.write(bounds_ms[index]) : buckets.nil();
      buckets.write(counts_[index]);
    }
  }

 private:
  static constexpr std::array bounds_ms{0.25,  0.5, 1.0,   2.5, 5.0, 10.0, 25.0, 50.0, 100.0, 250.0,
                                        500.0, 1e3, 2.5e3, 5e3, 1e4, 3e4,  6e4,  6e5,  3.6e6, 8.64e7};

  std::array<std::uint64_t, bounds_ms.size() + 1> counts_{};
  double sum_ms_ = 0;
};

}  // namespace skald
