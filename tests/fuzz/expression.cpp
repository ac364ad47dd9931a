// The bytes are a text with `${...}` in it; then, perhaps, a NUL and the msgpack that it reads.
#include "common/invariant.hpp"
#include "common/text.hpp"
#include "common/writer.hpp"
#include "orchestrator/definition/definition.hpp"

namespace {

using namespace skald;
using namespace skald::definition;

// The first step was skipped, and the others answered with the saga's input.
struct Outputs final : StepOutputs {
  Value input;

  [[nodiscard]] std::optional<Value> output_of(StepIndex step) const override {
    return step == 0 ? std::nullopt : std::optional{input};
  }
};

std::string source_around(std::string_view text) {
  std::string source = R"(
saga: fuzz
steps:
- {name: skipped, signal: s}
- {name: some-items, action: a, read_only: true, each: [], optional: true}
- {name: last, action: a, read_only: true, each: [], input: ')";
  for (const char character : text) source.append(character == '\'' ? 2 : 1, character);
  return source + "'}";
}

// Its list is long enough to be indexed.
std::string default_input() {
  constexpr int count = 200;
  std::string bytes;
  MapWriter map{bytes};
  map.field("n", 7).field("x", 2.5).field("t", "text").field("b", true);
  Writer out = map.key("l");
  out.list(count);
  for (int element = 0; element < count; ++element) out.write(element * element);
  return bytes;
}

Value input_in(std::string_view bytes) {
  static const std::string fallback = default_input();
  const auto value = Value::take(bytes);
  return value && check_payload(*value, "input") ? *value : Value::trusted(fallback);
}

std::string outcome_of(const Expression& expression, const Scope& scope) {
  std::string storage;
  const auto value = expression.evaluate(scope, storage);
  invariant(value ? Value::parse(value->bytes()).has_value() : is_utf8(value.error().message), "it is well formed");
  return value ? "ok " + std::string{value->bytes()} : "error " + value.error().message;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes{reinterpret_cast<const char*>(data), size};
  const std::string_view text = bytes.substr(0, bytes.find('\0'));
  const auto definition = compile(source_around(text));
  if (!definition) return 0;
  const Expression& expression = *(*definition)->steps.back().input;

  Outputs outputs;
  outputs.input = input_in(bytes.substr(std::min(size, text.size() + 1)));
  Memo memo;
  for (std::uint32_t index = 0; index < 2; ++index) {
    Scope scope{"id", outputs.input, outputs, index == 0 ? outputs.input : Value{}, index};
    const std::string plain = outcome_of(expression, scope);
    scope.memo = &memo;
    invariant(outcome_of(expression, scope) == plain, "a memo changes no result");
  }
  return 0;
}
