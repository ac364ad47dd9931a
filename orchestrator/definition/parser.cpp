#include "orchestrator/definition/parser.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "orchestrator/definition/scanner.hpp"
#include "orchestrator/definition/source.hpp"

namespace skald::definition {
namespace {

struct Infix {
  Op op;
  int strength;
};

// A symbol stands before any that it begins with.
constexpr std::array<Infix, 14> infixes{{{Op::logical_or, 1},
                                         {Op::logical_and, 2},
                                         {Op::equal, 3},
                                         {Op::not_equal, 3},
                                         {Op::less_or_equal, 3},
                                         {Op::less, 3},
                                         {Op::greater_or_equal, 3},
                                         {Op::greater, 3},
                                         {Op::in, 3},
                                         {Op::add, 4},
                                         {Op::subtract, 4},
                                         {Op::multiply, 5},
                                         {Op::divide, 5},
                                         {Op::remainder, 5}}};

template <typename... Nodes>
Node node_of(Op op, Nodes... nodes) {
  std::vector<Node> operands;
  operands.reserve(sizeof...(nodes));
  (operands.push_back(std::move(nodes)), ...);
  return make_node(op, std::move(operands));
}

// Recursive descent. `start` is always the text from a node's first character on.
class Parser {
 public:
  Parser(Scanner& scanner, const Visible& visible) : scanner_{scanner}, visible_{visible} {}

  Node expression() {
    const std::string_view start = scanner_.ahead();
    check_depth(++depth_, start);
    Node node = infix(0);
    if (scanner_.take("?")) {
      Node then = expression();
      scanner_.expect(":");
      node = finish(node_of(Op::choose, std::move(node), std::move(then), expression()), start);
    }
    --depth_;
    return node;
  }

 private:
  Node infix(int weaker) {
    const std::string_view start = scanner_.ahead();
    Node left = prefix();
    const auto takes = [&](Infix each) { return each.strength > weaker && scanner_.take(symbols.of(each.op)); };
    for (const Infix* next = nullptr; (next = std::ranges::find_if(infixes, takes)) != infixes.end();) {
      left = finish(node_of(next->op, std::move(left), infix(next->strength)), start);
    }
    return left;
  }

  Node prefix() {
    const std::string_view start = scanner_.ahead();
    // A number takes its own sign, because the least integer has no positive twin.
    if (auto number = scanner_.take_number()) return finish(make_constant(std::move(*number)), start);
    for (const Op op : {Op::logical_not, Op::negate}) {
      if (!scanner_.take(symbols.of(op))) continue;
      check_depth(++depth_, start);
      Node node = finish(node_of(op, prefix()), start);
      --depth_;
      return node;
    }
    return path();
  }

  Node path() {
    const std::string_view start = scanner_.ahead();
    Node node = finish(primary(), start);
    while (true) {
      if (scanner_.take(".")) {
        node = finish(member(std::move(node)), start);
      } else if (scanner_.take("[")) {
        node = finish(node_of(Op::select, std::move(node), closed_by("]")), start);
      } else {
        return node;
      }
    }
  }

  Node member(Node owner) {
    const std::string_view hyphenated = scanner_.word_ahead("-");
    const std::string_view name = scanner_.take_word();
    if (name.empty()) scanner_.reject_next("a field's name (an index is written [0], with no dot)");
    if (scanner_.take("(")) {
      if (name != "size") reject_function(name);
      scanner_.expect(")");
      return node_of(Op::size, std::move(owner));
    }
    hyphenated_ = hyphenated;
    return node_of(Op::select, std::move(owner), make_constant(packed(name)));
  }

  Node primary() {
    if (auto text = scanner_.take_text()) return make_constant(packed(*text));
    if (scanner_.take("(")) return closed_by(")");
    if (scanner_.take("[")) return list();
    if (scanner_.take("{")) return map();
    const std::string_view word = scanner_.take_word();
    if (word.empty()) scanner_.reject_next("a value");
    return scanner_.take("(") ? call(word) : name(word);
  }

  Node closed_by(std::string_view bracket) {
    Node node = expression();
    scanner_.expect(bracket);
    return node;
  }

  template <typename Read>
  void until(std::string_view bracket, Read read) {
    do {
      if (scanner_.take(bracket)) return;
      read();
    } while (scanner_.take(","));
    scanner_.expect(bracket);
  }

  Node list() {
    std::vector<Node> elements;
    until("]", [&] { elements.push_back(expression()); });
    return make_node(Op::list, std::move(elements));
  }

  Node map() {
    std::vector<Node> operands;
    std::set<std::string> keys;
    until("}", [&] {
      const std::string_view start = scanner_.ahead();
      Node key = closed_by(":");
      if (key.op != Op::constant) reject(at(start), "a map's key must be a literal, not {}", quote(key.source));
      if (!keys.insert(canonical(key.value())).second) reject(at(start), "the key {} is repeated", quote(key.source));
      operands.push_back(std::move(key));
      operands.push_back(expression());
    });
    return make_node(Op::map, std::move(operands));
  }

  Node call(std::string_view function) {
    if (function != "has" && function != "size") reject_function(function);
    Node argument = closed_by(")");
    if (function == "size") return node_of(Op::size, std::move(argument));
    if (argument.op != Op::select && argument.op != Op::step) {
      reject(at(function), "has() takes a field, as in has(input.coupon), not {}", quote(argument.source));
    }
    return node_of(Op::has, std::move(argument));
  }

  Node name(std::string_view word) {
    if (word == "true" || word == "false") return make_constant(packed(word == "true"));
    if (word == "null") return make_constant(packed(Value{}));
    if (word == "input") return make_node(Op::input);
    if (word == "steps") return step(word);
    if (word == "id" && !follows_hyphen(word)) return make_node(Op::id);
    if ((word == "item" || word == "index") && visible_.item) return make_node(word == "item" ? Op::item : Op::index);
    reject_name(word);
  }

  Node step(std::string_view start) {
    if (visible_.names == nullptr) reject(at(start), "'lock' may read only 'id' and 'input', not 'steps'");
    const std::string name = scanner_.take("[") ? bracketed_step_name() : dotted_step_name();
    const auto step = visible_.names->find(name);
    if (!step) visible_.names->reject_unknown(name, at(start));
    if (!visible_.steps[*step]) {
      reject(at(start), "step {} does not come before this step, so it has no output yet; see 'after'", quote(name));
    }
    return {.op = Op::step, .step = *step, .skips_items = visible_.skipping_items[*step]};
  }

  std::string bracketed_step_name() {
    auto name = scanner_.take_text();
    if (!name) scanner_.reject_next("a step's name in quotes");
    scanner_.expect("]");
    return std::move(*name);
  }

  // The longest name wins, so steps.check-stock is one step, and steps.count-1 a subtraction.
  std::string dotted_step_name() {
    if (!scanner_.take(".")) scanner_.reject_next("a step's name after 'steps'");
    const std::string_view whole = scanner_.word_ahead("-");
    for (std::string_view name = whole.substr(0, limits::name_bytes + 1);; name = name.substr(0, name.rfind('-'))) {
      if (visible_.names->find(name) && scanner_.take(name)) return std::string{name};
      if (!name.contains('-')) break;
    }
    for (const std::string_view name : visible_.names->all()) {
      if (name.size() <= whole.size() || !scanner_.ahead().starts_with(name)) continue;
      reject(at(whole), "step {} is read as steps[\"{}\"]", quote(name), name);
    }
    if (whole.empty()) scanner_.reject_next("a step's name");
    return std::string{whole};
  }

  // As the `id` of input.order-id does.
  [[nodiscard]] bool follows_hyphen(std::string_view word) const {
    return !hyphenated_.empty() && word.begin() > hyphenated_.begin() && word.end() <= hyphenated_.end();
  }

  [[noreturn]] void reject_name(std::string_view word) const {
    static constexpr std::array<std::string_view, 8> known{"id",    "input", "steps", "item",
                                                           "index", "true",  "false", "null"};
    if (follows_hyphen(word)) {
      reject(at(word), "a field with a hyphen is written [\"{}\"], with no dot",
             shortened(hyphenated_, limits::name_bytes));
    }
    if (word == "item" || word == "index") {
      reject(at(word), "{} exists only in the 'input', 'when' and 'require' of a step with 'each'", quote(word));
    }
    std::string advice = suggestion(word, known);
    if (word == "nil" || word == "None") advice = "; did you mean 'null'?";
    if (word == "not") advice = "; did you mean '!'?";
    if (visible_.names != nullptr && visible_.names->find(word))
      advice = fmt::format("; did you mean 'steps.{}'?", word);
    reject(at(word), "unknown name {}{}", quote(word),
           advice.empty() ? "; a path begins with id, input, steps, item or index, and text needs quotes" : advice);
  }

  [[noreturn]] void reject_function(std::string_view function) const {
    reject(at(function), "unknown function {}; there are has(FIELD) and size(VALUE)", quote(function));
  }

  [[nodiscard]] Node finish(Node node, std::string_view start) const {
    check_depth(node.height, start);
    node.source = shortened({start.data(), scanner_.rest().data()}, limits::name_bytes);
    return node;
  }

  void check_depth(std::size_t depth, std::string_view start) const {
    if (depth <= limits::expression_depth) return;
    reject_as_too_large(at(start),
                        "this expression is too deep; the limit is {} brackets or operations, one on another",
                        limits::expression_depth);
  }

  [[nodiscard]] Position at(std::string_view part) const { return scanner_.position_of(part); }

  Scanner& scanner_;
  const Visible& visible_;
  std::size_t depth_ = 0;
  std::string_view hyphenated_;  // The last field's name, with any "-more" that touches it.
};

}  // namespace

Node parse_expression(std::string_view& rest, const Yaml& scalar, const Visible& visible) {
  Scanner scanner{rest, scalar};
  Node node = Parser{scanner, visible}.expression();
  scanner.expect("}");
  rest = scanner.rest();
  return node;
}

}  // namespace skald::definition
