// The tree that an expression is compiled to.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/names.hpp"
#include "common/value.hpp"
#include "orchestrator/definition/expression.hpp"

namespace skald::definition {

// clang-format off
enum class Op : std::uint8_t {
  constant, id, input, step, item, index,
  select, has, size, list, map, join, choose,
  logical_or, logical_and, logical_not,
  equal, not_equal, less, less_or_equal, greater, greater_or_equal, in,
  add, subtract, multiply, divide, remainder, negate,
};

inline constexpr auto symbols = names<Op>(
  "", "id", "input", "steps", "item", "index",
  "[]", "has()", "size()", "[]", "{}", "${}", "?:",
  "||", "&&", "!",
  "==", "!=", "<", "<=", ">", ">=", "in",
  "+", "-", "*", "/", "%", "-");
// clang-format on

struct Node {
  Op op = Op::constant;
  bool reads_item = false;  // Or `index`, here or below.
  std::uint16_t height = 1;

  StepIndex step = 0;
  bool skips_items = false;  // A nil in that step's output stands for an item that was skipped.

  std::string constant;        // As msgpack.
  std::vector<Node> operands;  // A map's are key, value, key, value.
  std::string source;          // As written, shortened.

  [[nodiscard]] Value value() const { return Value::trusted(constant); }
};

Node make_constant(std::string packed);
// A list or map of constants becomes one constant.
Node make_node(Op op, std::vector<Node> operands = {});

// False if no scope can make it that type.
bool may_be(const Node& node, Type type);

}  // namespace skald::definition
