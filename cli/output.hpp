// Results, for people or as a line of JSON.
#pragma once

#include <skald/client.hpp>

namespace skald::cli {

class Output {
 public:
  static constexpr std::size_t recent_events = 30;

  explicit Output(bool json) : json_{json} {}

  // A sentence for people, or `fields` as JSON.
  void say(std::string_view sentence, const Payload& fields) const;
  // The same for whole lines, which must be safe to print.
  void page(std::string_view lines, const Payload& fields) const;
  void summary(const Summary& summary) const;
  void status(const SagaStatus& status, std::size_t events = recent_events) const;
  void list(const SummaryPage& page) const;
  void change(const Summary& summary) const;
  void error(const Error& error) const;

  [[nodiscard]] bool json() const { return json_; }

 private:
  bool json_;
};

// Throws BadData.
std::string json_of(const Data& value);
// As much as a page shows of it; empty if it is nil.
std::string brief_json(const Data& value);
Payload fields_of(const Error& error);
// Like printable(), but it keeps the lines.
std::string printable_lines(const std::string& text);

}  // namespace skald::cli
