// A value in a definition, with `${...}` anywhere inside it, compiled once.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/error.hpp"
#include "common/value.hpp"

namespace skald::definition {

// A step's place in Definition::steps.
using StepIndex = std::uint16_t;

class StepOutputs {
 public:
  // Nothing for a step that was skipped. Asked only of steps that have finished.
  [[nodiscard]] virtual std::optional<Value> output_of(StepIndex step) const = 0;

 protected:
  ~StepOutputs() = default;
};

// Remembers, from one item of an `each` to the next, whatever does not depend on the item. Without it, reading a
// field that lies behind a long list would cost time in the square of that list's length.
// It serves one step of one saga, and must be dropped when the bytes that its scope showed have moved.
class Memo {
 public:
  Memo();
  ~Memo();

  struct Contents;
  [[nodiscard]] Contents& contents() { return *contents_; }

 private:
  std::unique_ptr<Contents> contents_;
};

struct Scope {
  std::string_view id;
  Value input;
  const StepOutputs& steps;
  // Under `each` only.
  Value item;
  std::uint32_t index = 0;
  Memo* memo = nullptr;
  // If given, it grows by the bytes that an evaluation walks, copies, compares or checks.
  std::size_t* work = nullptr;
};

struct Node;

class Expression {
 public:
  explicit Expression(std::shared_ptr<const Node> root, std::string text = {});

  // The result points into the scope's values, the memo, this expression or `storage`, which it may overwrite.
  // It passes check_payload(). An error is `too_large` for a limit, and otherwise `bad_request`; its message names
  // the path at fault, and never shows a payload's values.
  [[nodiscard]] Result<Value> evaluate(const Scope& scope, std::string& storage) const;

  // Whether it reads `item` or `index`.
  [[nodiscard]] bool depends_on_item() const;

  // As written, on one line and shortened, for messages.
  [[nodiscard]] std::string text() const;

 private:
  std::shared_ptr<const Node> root_;
  std::string text_;
};

}  // namespace skald::definition
