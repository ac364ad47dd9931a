// The memory that a dispatcher shares with a pool: one header, then the lanes. It outlives a pool that crashes.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

#include <semaphore.h>

#include "common/descriptor.hpp"

namespace skald::worker {

struct Unmap {
  std::size_t bytes;
  void operator()(char* start) const;
};

using Mapping = std::unique_ptr<char, Unmap>;

// Works between processes.
class Semaphore {
 public:
  Semaphore() { ::sem_init(&count_, 1, 0); }

  void post() { ::sem_post(&count_); }
  void wait() { TEMP_FAILURE_RETRY(::sem_wait(&count_)); }

 private:
  sem_t count_;
};

class Board {
 public:
  static constexpr std::int32_t nobody = -1;

  struct Header {
    Semaphore attention;                 // Posted for each new lane, and for closing.
    std::atomic<bool> closing{false};    // The pool is to end.
    std::atomic<bool> impatient{false};  // Every handler should stop.
    std::atomic<std::int32_t> crashed_lane{nobody};
    std::size_t orders_bytes = 0;
  };

  // For the dispatcher: makes a board, which holds `orders` for the pool.
  explicit Board(std::string_view orders);
  // For the pool: opens it.
  explicit Board(Descriptor memory);

  [[nodiscard]] Header& header() const { return *reinterpret_cast<Header*>(front_.get()); }
  [[nodiscard]] std::string_view orders() const { return {front_.get() + sizeof(Header), header().orders_bytes}; }
  [[nodiscard]] int descriptor() const { return memory_.get(); }

  // Lanes are added in the order of their indexes. A page costs nothing until it is used.
  [[nodiscard]] Mapping add_lane(std::size_t index) const;
  [[nodiscard]] Mapping map_lane(std::size_t index) const;

 private:
  void resize(std::size_t bytes) const;
  [[nodiscard]] Mapping map(std::size_t offset, std::size_t bytes) const;

  Descriptor memory_;
  Mapping front_;
};

}  // namespace skald::worker
