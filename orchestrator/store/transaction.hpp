// Redis commands that are to run as one, behind the fence.
#pragma once

#include <string>
#include <vector>

#include "orchestrator/store/layout.hpp"

namespace skald::store {

class Transaction {
 public:
  // The first key is the one that holds the fence.
  explicit Transaction(const Keys& keys) : keys_{keys.meta} {}

  template <typename... Words>
  void call(std::string_view name, const std::string& key, const Words&... words) {
    begin_call(name, key).add(words...);
  }

  // A variadic call, such as HSET with pairs. It is split as needed, and left out if there are no words.
  void call_with_all(std::string_view name, const std::string& key, const std::vector<std::string_view>& words);

  [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }
  [[nodiscard]] const std::vector<redis::Command>& calls() const { return calls_; }
  [[nodiscard]] std::size_t bytes() const;

 private:
  redis::Command& begin_call(std::string_view name, const std::string& key);

  std::vector<std::string> keys_;
  std::vector<redis::Command> calls_;
};

// Adds the writes of several batches, as one entry of the log.
void add_batches(Transaction& transaction, const Keys& keys, const std::vector<scheduler::Batch>& batches);

}  // namespace skald::store
