#include "orchestrator/definition/operators.hpp"

#include <cmath>
#include <limits>

#include "common/limits.hpp"
#include "common/text.hpp"
#include "orchestrator/definition/source.hpp"

namespace skald::definition {
namespace {

// Holds every signed and unsigned 64-bit integer.
using Wide = __int128;

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error{Code::bad_request, printable(fmt::format(format, std::forward<Args>(args)...))};
}

[[noreturn]] void mismatch(const Node& node, Value left, Value right, std::string_view needed) {
  fail("{} is {} and {} is {}, but '{}' needs {}", node.operands[0].source, describe(left.type()),
       node.operands[1].source, describe(right.type()), symbols.of(node.op), needed);
}

bool both(Type type, Value left, Value right) { return left.type() == type && right.type() == type; }

Wide wide(Value integer) {
  const auto natural = integer.natural();
  return natural ? Wide{*natural} : Wide{*integer.integer()};
}

long double exact(Value number) {
  static_assert(std::numeric_limits<long double>::digits >= 64, "every integer and float converts without loss");
  return number.type() == Type::integer ? static_cast<long double>(wide(number)) : *number.number();
}

// Integers are signed, as in CEL, unless an operand is itself too large for that.
void calculate_integers(const Node& node, Op op, Wide left, Wide right, Writer out) {
  using Signed = std::numeric_limits<std::int64_t>;
  const bool is_unsigned = left > Signed::max() || right > Signed::max();
  const Wide greatest = is_unsigned ? Wide{std::numeric_limits<std::uint64_t>::max()} : Wide{Signed::max()};
  Wide result = 0;
  switch (op) {
    case Op::add: result = left + right; break;
    case Op::subtract: result = left - right; break;
    case Op::divide: result = left / right; break;
    case Op::remainder: result = left % right; break;
    default:
      if (__builtin_mul_overflow(left, right, &result)) result = greatest + 1;
  }
  if (result < Signed::min() || result > greatest) fail("{} overflows a 64-bit integer", node.source);
  result < 0 ? out.write(static_cast<std::int64_t>(result)) : out.write(static_cast<std::uint64_t>(result));
}

void calculate_floats(const Node& node, double left, double right, Writer out) {
  double result = 0;
  switch (node.op) {
    case Op::add: result = left + right; break;
    case Op::subtract: result = left - right; break;
    case Op::divide: result = left / right; break;
    case Op::remainder: result = std::fmod(left, right); break;
    default: result = left * right;
  }
  if (!std::isfinite(result) && std::isfinite(left) && std::isfinite(right)) fail("{} overflows a float", node.source);
  out.write(result);
}

// The bytes of a list's elements, without its header.
std::string_view body_of(Value list) {
  if (list.elements().empty()) return {};
  return {(*list.elements().begin()).bytes().begin(), list.bytes().end()};
}

void concatenate(const Node& node, Value left, Value right, Writer out) {
  if (both(Type::text, left, right)) {
    check_size(left.text()->size() + right.text()->size());
    return out.write(std::string{*left.text()}.append(*right.text()));
  }
  if (!both(Type::list, left, right)) mismatch(node, left, right, "two numbers, two texts or two lists");
  check_size(body_of(left).size() + body_of(right).size());
  out.list(left.elements().size() + right.elements().size());
  out.buffer().append(body_of(left)).append(body_of(right));
}

// Only for a name that the definition spells out, in a map that is small enough to be a record.
std::string nearest_field(const Node& key, Value map) {
  constexpr std::size_t most_fields = 100;
  if (key.op != Op::constant || !key.value().text() || map.entries().size() > most_fields) return "";
  std::vector<std::string_view> fields;
  for (const Entry& entry : map.entries()) fields.push_back(entry.key.text().value_or(""));
  return suggestion(*key.value().text(), fields);
}

}  // namespace

void wrong_type(const Node& operand, Value value, Op user, std::string_view needed) {
  fail("{} is {}, but '{}' needs {}", operand.source, describe(value.type()), symbols.of(user), needed);
}

void missing(const Node& select, Value container) {
  const std::string& owner = select.operands[0].source;
  switch (container.type()) {
    case Type::map: fail("{} is missing{}", select.source, nearest_field(select.operands[1], container));
    case Type::list: fail("{} is missing: {} is a list of {}", select.source, owner, container.elements().size());
    default: fail("{} is missing: {} is {}", select.source, owner, describe(container.type()));
  }
}

void check_size(std::size_t bytes) {
  if (bytes <= limits::payload_bytes) return;
  throw Error{Code::too_large, fmt::format("the expression's value is too large; the limit is {} MiB as msgpack",
                                           limits::payload_bytes / limits::mib)};
}

bool is_number(Value value) { return value.type() == Type::integer || value.type() == Type::floating; }

bool in_order(const Node& node, Value left, Value right) {
  const bool texts = both(Type::text, left, right);
  if (!texts && !(is_number(left) && is_number(right))) mismatch(node, left, right, "two numbers or two texts");
  const std::partial_ordering order = texts ? *left.text() <=> *right.text() : exact(left) <=> exact(right);
  switch (node.op) {
    case Op::less: return std::is_lt(order);
    case Op::less_or_equal: return std::is_lteq(order);
    case Op::greater: return std::is_gt(order);
    default: return std::is_gteq(order);
  }
}

void calculate(const Node& node, Value left, Value right, Writer out) {
  if (!is_number(left) || !is_number(right)) {
    if (node.op != Op::add) mismatch(node, left, right, "two numbers");
    return concatenate(node, left, right, out);
  }
  if ((node.op == Op::divide || node.op == Op::remainder) && *right.number() == 0) {
    fail("{} divides by zero", node.source);
  }
  if (both(Type::integer, left, right)) return calculate_integers(node, node.op, wide(left), wide(right), out);
  calculate_floats(node, *left.number(), *right.number(), out);
}

void negate(const Node& node, Value operand, Writer out) {
  if (operand.type() == Type::floating) return out.write(-*operand.number());
  if (operand.type() != Type::integer) wrong_type(node.operands[0], operand, node.op, "a number");
  calculate_integers(node, Op::subtract, 0, wide(operand), out);
}

std::size_t size_of(const Node& operand, Value value) {
  switch (value.type()) {
    case Type::text: return length_of(*value.text());
    case Type::binary: return value.binary()->size();
    case Type::list: return value.elements().size();
    case Type::map: return value.entries().size();
    default: wrong_type(operand, value, Op::size, "text, binary, a list or a map");
  }
}

void append_as_text(const Node& part, Value value, std::string& text) {
  const auto append = [&](const auto& piece) { text += fmt::format("{}", piece); };
  if (const auto piece = value.text()) {
    check_size(text.size() + piece->size());
    text += *piece;
    return;
  }
  // 2.0 is joined as 2, so a lock's name does not depend on the client's language.
  if (const auto integer = value.integer()) return append(*integer);
  if (const auto natural = value.natural()) return append(*natural);
  if (const auto number = value.number()) return append(*number);
  if (const auto truth = value.boolean()) return append(*truth);
  fail("{} is {}, but only text, numbers and booleans can be joined into text", part.source, describe(value.type()));
}

}  // namespace skald::definition
