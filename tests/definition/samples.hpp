#pragma once

#include <map>
#include <string>

#include "orchestrator/definition/expression.hpp"

namespace skald::definition::test {

// A step that is not listed was skipped.
struct Outputs final : StepOutputs {
  std::map<StepIndex, std::string> packed;
  mutable std::size_t reads = 0;

  [[nodiscard]] std::optional<Value> output_of(StepIndex step) const override {
    ++reads;
    const auto found = packed.find(step);
    return found == packed.end() ? std::nullopt : std::optional{Value::trusted(found->second)};
  }
};

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

}  // namespace skald::definition::test
