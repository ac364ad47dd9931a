// Redis commands that are to run as one, behind the fence.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "orchestrator/store/layout.hpp"

namespace skald::store {

class Transaction {
 public:
  struct Call {
    redis::Command command;
    // Only of a call that may go ahead of the script. A MULTI goes on after a call that fails, so the script then sets
    // the last field again, and fails likewise.
    std::optional<redis::Command> echo;
  };

  template <typename... Words>
  void call(std::string_view name, const std::string& key, const Words&... words) {
    add(key, redis::Command{name, key, words...});
  }

  // A variadic call, such as HSET with pairs. It is split as needed, and left out if there are no words.
  void call_with_all(std::string_view name, const std::string& key, std::span<const std::string_view> words);
  // An HSET that does no harm even if nothing else of the commit is stored. It may go ahead, if it is first on its key.
  void set_ahead(const std::string& key, std::span<const std::string_view> pairs);

  [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }
  [[nodiscard]] const std::vector<Call>& calls() const { return calls_; }
  [[nodiscard]] std::size_t bytes() const;

 private:
  [[nodiscard]] bool uses(const std::string& key) const;
  void add(const std::string& key, redis::Command command);

  std::vector<std::string> keys_;
  std::vector<Call> calls_;
};

// Adds the writes of several batches, as one entry of the log.
void add_batches(Transaction& transaction, const Keys& keys, const std::vector<scheduler::Batch>& batches);

}  // namespace skald::store
