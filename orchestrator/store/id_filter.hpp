// A Bloom filter of ids: it may take a new id for a known one, but never the reverse. One thread adds, and any may ask.
#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "orchestrator/scheduler/token.hpp"

namespace skald::store {

class IdFilter {
 public:
  // With so many ids it errs about once in a thousand, and with half as many once in 30,000.
  IdFilter(std::size_t capacity, const scheduler::Secret& seed) : blocks_(capacity / ids_per_block + 1), seed_{seed} {}

  // All are hashed first, so that their cache misses overlap.
  void add(const auto& rows_with_ids) {
    hashes_.clear();
    for (const auto& row : rows_with_ids) {
      __builtin_prefetch(&blocks_[block_of(hashes_.emplace_back(scheduler::sign(row.id, seed_)))]);
    }
    for (const std::uint64_t hash : hashes_) {
      for (std::size_t word = 0; std::atomic<std::uint32_t>& bits : blocks_[block_of(hash)].words) {
        bits.store(bits.load(std::memory_order_relaxed) | bit_of(hash, word++), std::memory_order_relaxed);
      }
    }
    added_ += hashes_.size();
  }

  [[nodiscard]] bool may_hold(std::string_view id) const {
    const std::uint64_t hash = scheduler::sign(id, seed_);
    for (std::size_t word = 0; const std::atomic<std::uint32_t>& bits : blocks_[block_of(hash)].words) {
      if ((bits.load(std::memory_order_relaxed) & bit_of(hash, word++)) == 0) return false;
    }
    return true;
  }

  // For the thread that adds.
  [[nodiscard]] std::size_t added() const { return added_; }
  [[nodiscard]] std::size_t capacity() const { return blocks_.size() * ids_per_block; }

 private:
  static constexpr std::size_t ids_per_block = 16;

  // An id sets one bit in each word of one block, so asking costs one cache miss.
  struct alignas(32) Block {
    std::array<std::atomic<std::uint32_t>, 8> words{};
  };

  [[nodiscard]] std::size_t block_of(std::uint64_t hash) const { return (hash >> 40) * blocks_.size() >> 24; }
  static std::uint32_t bit_of(std::uint64_t hash, std::size_t word) { return 1U << (hash >> 5 * word & 31); }

  std::vector<Block> blocks_;
  scheduler::Secret seed_;
  std::size_t added_ = 0;
  std::vector<std::uint64_t> hashes_;
};

}  // namespace skald::store
