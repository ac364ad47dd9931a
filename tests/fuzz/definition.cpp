// Any bytes compile or are refused, and the same way each time.
#include "orchestrator/definition/definition.hpp"

#include "common/invariant.hpp"
#include "common/text.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace skald;
  const std::string_view source{reinterpret_cast<const char*>(data), size};
  const auto first = definition::compile(source, "fuzz.yaml");
  const auto second = definition::compile(source, "fuzz.yaml");
  invariant(first.has_value() == second.has_value(), "a source is always accepted or always refused");
  if (first) {
    const definition::Definition& definition = **first;
    invariant(definition.content == (*second)->content, "a source has one content");
    invariant(definition.order.size() == definition.steps.size(), "every step has a place in the order");
  } else {
    const std::string& message = first.error().message;
    invariant(message == second.error().message, "a source has one refusal");
    invariant(message.starts_with("fuzz.yaml:") && is_utf8(message), "a refusal is text that names a place");
  }
  return 0;
}
