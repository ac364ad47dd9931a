// A client and a worker that keep orders going through any trouble, and note what they were promised.
#pragma once

#include <map>
#include <set>

#include "tests/integration/socket.hpp"

namespace skald::test {

class Load {
 public:
  explicit Load(const std::string& endpoint) : endpoint_{endpoint}, client_{endpoint}, worker_{endpoint} {}

  // Returns, with more under way, once so many more starts have been acknowledged.
  void run(std::size_t starts);

  // Works until every acknowledged order has ended, and lists the promises that were broken.
  Words finish();

 private:
  void start_more();
  void work();
  void obey(const Message& command);
  void audit(const std::string& id, const Message& status);

  std::string endpoint_;
  Socket client_;
  Socket worker_;
  Time hello_due_;
  Time given_up_at_;  // On the starts that have no reply.
  std::size_t made_ = 0;
  std::size_t unanswered_ = 0;

  std::set<std::string> acknowledged_;
  // Each by "ID HANDLER".
  std::map<std::string, std::string> keys_;
  std::set<std::string> receipts_;
  Words faults_;
};

}  // namespace skald::test
