// Counts the bytes that are held for HTTP clients, on any thread, so that together they cannot fill the memory.
#pragma once

#include <atomic>
#include <utility>

#include "common/limits.hpp"

namespace skald::api {

class Budget {
 public:
  // Bytes that count for as long as it lives.
  class Charge {
   public:
    explicit Charge(Budget& budget, std::size_t bytes = 0) : budget_{budget} { set(bytes); }
    Charge(Charge&& other) noexcept : budget_{other.budget_}, bytes_{std::exchange(other.bytes_, 0)} {}
    Charge& operator=(Charge&&) = delete;
    ~Charge() { set(0); }

    void set(std::size_t bytes) {
      if (bytes != bytes_) budget_.held_.fetch_add(bytes - std::exchange(bytes_, bytes), std::memory_order_relaxed);
    }
    [[nodiscard]] std::size_t bytes() const { return bytes_; }

   private:
    Budget& budget_;
    std::size_t bytes_ = 0;
  };

  // Whether one client may hold so much. Past the total, there is a reserve for those that hold little. It too has an
  // end, because a reply's size is not known beforehand, and replies can be made faster than they are written.
  [[nodiscard]] bool allows(std::size_t bytes) const {
    constexpr std::size_t little = 16 * limits::kib;
    constexpr std::size_t reserve = 64 * limits::mib;
    return held_.load(std::memory_order_relaxed) <= limits::total_backlog_bytes + (bytes <= little ? reserve : 0);
  }

 private:
  std::atomic<std::size_t> held_ = 0;
};

}  // namespace skald::api
