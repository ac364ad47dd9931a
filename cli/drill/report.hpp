// A drill's results, for people, for programs and for CI.
#pragma once

#include <algorithm>
#include <ostream>

#include "cli/drill/path.hpp"
#include "cli/output.hpp"

namespace skald::cli::drill {

struct Report {
  std::string saga;
  std::vector<Verdict> verdicts;
  std::string why_stopped;  // Empty if every path was tried.

  [[nodiscard]] std::size_t failed() const { return std::ranges::count_if(verdicts, &Verdict::failed); }
  [[nodiscard]] std::size_t not_run() const {
    return std::ranges::count_if(verdicts, [](const Verdict& verdict) { return !verdict.not_run.empty(); });
  }
};

// Its sequence of commands, what is wrong, and the likely fix. Every line is printable.
std::string explanation_of(const Verdict& verdict);

void print(const Report& report, const Output& output);
// False if not all of it was written.
bool write_junit(const Report& report, std::ostream& file);

}  // namespace skald::cli::drill
