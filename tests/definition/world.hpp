// A saga's values, and expressions that are evaluated among them.
#pragma once

#include <map>

#include "common/json.hpp"
#include "orchestrator/definition/source.hpp"
#include "tests/definition/sources.hpp"

namespace skald::definition {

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

inline std::string json(const std::string& text) { return from_json(text, "a sample").value(); }

// As the `input` of a step with `each` that follows all the others.
inline Result<Expression> compile_input(const std::string& yaml) {
  return compile(R"(
saga: t
steps:
- {name: done, signal: a}
- {name: skipped, signal: a}
- {name: check-stock, signal: a}
- {name: count, signal: a}
- {name: orders.create, signal: a}
- {name: some, action: a, read_only: true, each: [], optional: true}
- {name: all, action: a, read_only: true, each: []}
- name: last
  action: a
  read_only: true
  each: []
  input: )" + yaml)
      .transform([](const auto& definition) { return *definition->steps.back().input; });
}

inline std::string as_yaml(const std::string& text) { return *to_json(Value::trusted(packed(text))); }

inline Expression compiled(const std::string& yaml) {
  const auto expression = compile_input(yaml);
  if (!expression) FAIL(expression.error().message);
  return *expression;
}

struct World {
  std::string input = json(R"({
    "who": "Li", "n": 7, "price": 2.0, "vip": true, "nothing": null, "order-id": 5, "secret": "hunter2",
    "address": {"city": "Recife"}, "tags": ["a", "b"], "bytes": {"$binary": "AP8="}, "nan": {"$float": "nan"},
    "by_number": {"$map": [[1, "one"], [[2], "two"]]}})");
  std::string item = json(R"({"sku": "pen"})");
  Outputs outputs;
  std::string storage;

  World() {
    outputs.packed = {{0, json(R"({"x": 1})")},   {2, json("20")},    {3, json("30")}, {4, json("40")},
                      {5, json(R"([null, {}])")}, {6, json("[null]")}};
  }

  Result<Value> evaluate(const Expression& expression, Memo* memo = nullptr, std::uint32_t index = 1) {
    return expression.evaluate({"s-1", Value::trusted(input), outputs, Value::trusted(item), index, memo}, storage);
  }

  // As JSON, or else the error's message. A memo, fresh or used, must make no difference.
  std::string show(const std::string& yaml) {
    const Expression expression = compiled(yaml);
    const auto show_with = [&](Memo* memo) {
      const auto value = evaluate(expression, memo);
      return value ? *to_json(*value) : value.error().message;
    };
    Memo memo;
    std::string shown = show_with(nullptr);
    if (show_with(&memo) != shown || show_with(&memo) != shown) FAIL("a memo changes " << yaml);
    return shown;
  }

  std::string calculate(const std::string& expression) { return show(as_yaml("${" + expression + "}")); }
};

}  // namespace skald::definition
