// What the operators do with values. Each throws an Error, which Expression::evaluate() returns.
#pragma once

#include <string>
#include <string_view>

#include "common/writer.hpp"
#include "orchestrator/definition/node.hpp"

namespace skald::definition {

// `operand` gave `value`, which is not what `user` needs.
[[noreturn]] void wrong_type(const Node& operand, Value value, Op user, std::string_view needed);
// `select` found nothing in `container`.
[[noreturn]] void missing(const Node& select, Value container);
// Before a value of that size is built.
void check_size(std::size_t bytes);

bool is_number(Value value);

// For <, <=, > and >=.
bool in_order(const Node& node, Value left, Value right);
// For +, -, *, / and %.
void calculate(const Node& node, Value left, Value right, Writer out);
void negate(const Node& node, Value operand, Writer out);
std::size_t size_of(const Node& operand, Value value);
// Appends what `part` gave to a text that is being joined.
void append_as_text(const Node& part, Value value, std::string& text);

}  // namespace skald::definition
