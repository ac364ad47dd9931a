// The simulator's only source of chance. The standard distributions differ between libraries, so they are not used.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

#include "common/time.hpp"

namespace skald::sim {

using namespace std::chrono_literals;

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_{seed} { state_ = roll(); }

  // SplitMix64.
  std::uint64_t roll() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(roll() % bound); }
  std::uint32_t between(std::uint32_t least, std::uint32_t most) { return least + below(most - least + 1); }
  bool percent(double odds) { return below(100'000) < odds * 1'000; }

  Duration up_to(Duration most) { return Duration{below(most.count() + 1)}; }
  // Short spans are far likelier than long ones, since races live in the first milliseconds.
  Duration soon(Duration most) { return up_to(most / (1 << below(8))); }

  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return *std::next(choices.begin(), below(choices.size()));
  }
  auto& among(auto& choices) { return choices[below(choices.size())]; }

 private:
  std::uint64_t state_;
};

}  // namespace skald::sim
