#include "orchestrator/definition/node.hpp"

#include <algorithm>

#include "common/writer.hpp"

namespace skald::definition {
namespace {

Node folded(Op op, const std::vector<Node>& constants) {
  std::string packed;
  Writer out{packed};
  op == Op::list ? out.list(constants.size()) : out.map(constants.size() / 2);
  for (const Node& constant : constants) out.write(constant.value());
  return make_constant(std::move(packed));
}

}  // namespace

Node make_constant(std::string packed) { return {.constant = std::move(packed)}; }

Node make_node(Op op, std::vector<Node> operands) {
  const auto is_constant = [](const Node& operand) { return operand.op == Op::constant; };
  if ((op == Op::list || op == Op::map) && std::ranges::all_of(operands, is_constant)) return folded(op, operands);

  Node node{.op = op, .reads_item = op == Op::item || op == Op::index, .operands = std::move(operands)};
  for (const Node& operand : node.operands) {
    node.reads_item |= operand.reads_item;
    node.height = std::max(node.height, static_cast<std::uint16_t>(operand.height + 1));
  }
  return node;
}

bool may_be(const Node& node, Type type) {
  const bool number = type == Type::integer || type == Type::floating;
  const auto operand_may = [&](std::size_t which) { return may_be(node.operands[which], type); };
  switch (node.op) {
    case Op::constant: return type == node.value().type();
    case Op::input:
    case Op::step:
    case Op::item:
    case Op::select: return true;
    case Op::id:
    case Op::join: return type == Type::text;
    case Op::index:
    case Op::size: return type == Type::integer;
    case Op::list: return type == Type::list;
    case Op::map: return type == Type::map;
    case Op::choose: return operand_may(1) || operand_may(2);
    case Op::add: return number || ((type == Type::text || type == Type::list) && operand_may(0) && operand_may(1));
    case Op::subtract:
    case Op::multiply:
    case Op::divide:
    case Op::remainder:
    case Op::negate: return number;
    default: return type == Type::boolean;
  }
}

}  // namespace skald::definition
