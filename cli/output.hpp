// All that `skald` prints about sagas, for people or as a line of JSON.
#pragma once

#include <skald/client.hpp>

namespace skald::cli {

class Output {
 public:
  explicit Output(bool json) : json_{json} {}

  // A sentence for people, or `fields` as JSON.
  void say(std::string_view sentence, const Payload& fields) const;
  void summary(const Summary& summary) const;
  void status(const SagaStatus& status) const;
  void page(const SummaryPage& page) const;
  void change(const Summary& summary) const;
  void error(const Error& error) const;

  [[nodiscard]] bool json() const { return json_; }

 private:
  bool json_;
};

void print_timeline(const SagaStatus& status, std::string_view indent = {});

}  // namespace skald::cli
