#include "orchestrator/definition/expression.hpp"

#include <unordered_map>
#include <unordered_set>

#include "common/limits.hpp"
#include "common/writer.hpp"
#include "orchestrator/definition/index.hpp"
#include "orchestrator/definition/node.hpp"
#include "orchestrator/definition/operators.hpp"

namespace skald::definition {
namespace {

// How long a value's bytes stay where they are.
enum class Life : std::uint8_t { operation, item, step };

struct Operand {
  Value value;
  Life life = Life::operation;
  bool skipped = false;      // The nil of a skipped step, whose fields are nil too.
  bool skips_items = false;  // A list in which each nil is such a one.

  [[nodiscard]] std::size_t bytes() const { return value.bytes().size(); }
};

struct Remembered {
  std::string storage;
  Result<Operand> result;
};

}  // namespace

struct Memo::Contents {
  std::unordered_map<const Node*, Remembered> results;
  std::unordered_set<const Node*> checked;  // Expressions whose value has passed check_payload() for some item.
  Indexes indexes;
};

namespace {

// A smaller value is walked faster than its index is found.
constexpr std::size_t worth_an_index = 256;
// A smaller value is checked faster than its outline is made.
constexpr std::size_t worth_an_outline = 1024;
// Without a memo, indexes pay only in an expression that reads large values again and again.
constexpr std::size_t walk_before_indexing = 4 * limits::payload_bytes;

Operand boolean(bool truth) { return {Value::trusted(truth ? "\xc3" : "\xc2")}; }

void open_container(const Node& node, Writer out) {
  node.op == Op::list ? out.list(node.operands.size()) : out.map(node.operands.size() / 2);
}

void note_work(const Scope& scope, std::size_t bytes) {
  if (scope.work != nullptr) *scope.work += bytes;
}

Writer emptied(std::string& storage) {
  storage.clear();
  return Writer{storage};
}

// One evaluation. As in Expression::evaluate(), a result may lie in the `storage` that was passed for it.
class Evaluator {
 public:
  explicit Evaluator(const Scope& scope) : scope_{scope} {}

  Operand evaluate(const Node& node, std::string& storage) {
    return remembers(node) ? recall(node) : compute(node, storage);
  }

  // The value without the parts that are the same, and as deep, for every item.
  void outline(const Node& node, Writer out) {
    if (!node.reads_item) return out.nil();
    if (node.op == Op::add && node.operands[0].reads_item != node.operands[1].reads_item) {
      return outline(node.operands[node.operands[0].reads_item ? 0 : 1], out);
    }
    std::string storage;
    if (node.op != Op::list && node.op != Op::map) return out.write(evaluate(node, storage).value);
    open_container(node, out);
    for (const Node& child : node.operands) outline(child, out);
  }

 private:
  // Only the largest parts that are the same for every item.
  [[nodiscard]] bool remembers(const Node& node) const {
    return scope_.memo != nullptr && !recalling_ && !node.reads_item && node.op != Op::constant;
  }

  Operand recall(const Node& node) {
    const auto [place, is_new] = scope_.memo->contents().results.try_emplace(&node);
    Remembered& remembered = place->second;
    if (is_new) {
      recalling_ = true;
      try {
        remembered.result = compute(node, remembered.storage);
        remembered.result->life = Life::step;
      } catch (Error& error) {
        remembered.result = std::unexpected{std::move(error)};
      }
      recalling_ = false;
    }
    if (!remembered.result) throw Error{remembered.result.error()};
    return *remembered.result;
  }

  Operand compute(const Node& node, std::string& storage) {
    const auto& operands = node.operands;
    switch (node.op) {
      case Op::constant: return {node.value(), Life::step};
      case Op::input: return {scope_.input, Life::step};
      case Op::item: return {scope_.item, Life::item};
      case Op::step: return output_of(node);
      case Op::select: return select(node, storage);
      case Op::choose: return evaluate(operands[truth(node, 0) ? 1 : 2], storage);
      case Op::logical_or: return boolean(truth(node, 0) || truth(node, 1));
      case Op::logical_and: return boolean(truth(node, 0) && truth(node, 1));
      case Op::logical_not: return boolean(!truth(node, 0));
      case Op::has: return boolean(has(operands[0], storage));
      case Op::equal:
      case Op::not_equal:
      case Op::less:
      case Op::less_or_equal:
      case Op::greater:
      case Op::greater_or_equal:
      case Op::in: return boolean(relate(node));
      default: build(node, emptied(storage)); return {Value::trusted(storage)};
    }
  }

  [[nodiscard]] Operand output_of(const Node& node) const {
    const auto output = scope_.steps.output_of(node.step);
    return {output.value_or(Value{}), Life::step, !output, node.skips_items};
  }

  bool truth(const Node& user, std::size_t which) {
    std::string storage;
    const Value value = evaluate(user.operands[which], storage).value;
    const auto truth = value.boolean();
    if (!truth) wrong_type(user.operands[which], value, user.op, "a boolean");
    return *truth;
  }

  Operand select(const Node& node, std::string& storage) {
    const Operand container = evaluate(node.operands[0], storage);
    if (container.skipped) return container;
    const auto found = child_of(container, node.operands[1]);
    if (!found) missing(node, container.value);
    return *found;
  }

  bool has(const Node& path, std::string& storage) {
    const auto found = follow(path, storage);
    return found && !found->skipped;
  }

  // Like evaluate(), but a path may break off anywhere.
  std::optional<Operand> follow(const Node& path, std::string& storage) {
    if (path.op != Op::select) return evaluate(path, storage);
    const auto container = follow(path.operands[0], storage);
    return container ? child_of(*container, path.operands[1]) : std::nullopt;
  }

  std::optional<Operand> child_of(const Operand& container, const Node& selector) {
    std::string storage;
    std::optional<Value> child;
    if (container.value.type() == Type::map) {
      child = search(container, evaluate(selector, storage).value);
    } else if (container.value.type() == Type::list) {
      const auto position = evaluate(selector, storage).value.natural();
      if (position) child = element_at(container, *position);
    }
    if (!child) return std::nullopt;
    return Operand{*child, container.life, container.skips_items && child->is_nil()};
  }

  std::optional<Value> element_at(const Operand& list, std::uint64_t position) {
    Index* index = index_of(list);
    return index != nullptr ? index->element_at(position) : definition::element_at(list.value, position);
  }

  std::optional<Value> search(const Operand& container, Value sought) {
    spend(sought.bytes().size());
    Index* index = index_of(container);
    return index != nullptr ? index->search(sought) : definition::search(container.value, sought);
  }

  // Null if the value is to be walked.
  Index* index_of(const Operand& operand) {
    if (operand.bytes() < worth_an_index) return nullptr;
    if (operand.life == Life::operation) {
      spend(operand.bytes());
      return nullptr;
    }
    if (operand.life == Life::step && scope_.memo != nullptr) return &scope_.memo->contents().indexes.of(operand.value);
    note_work(scope_, operand.bytes());
    walked_ += operand.bytes();
    return walked_ > walk_before_indexing ? &indexes_.of(operand.value) : nullptr;
  }

  bool relate(const Node& node) {
    std::string left_storage, right_storage;
    const Operand left = evaluate(node.operands[0], left_storage);
    const Operand right = evaluate(node.operands[1], right_storage);
    if (node.op == Op::in) {
      const Type type = right.value.type();
      if (type != Type::list && type != Type::map) wrong_type(node.operands[1], right.value, Op::in, "a list or a map");
      return search(right, left.value).has_value();
    }
    spend(std::min(left.bytes(), right.bytes()));
    if (node.op == Op::equal || node.op == Op::not_equal) return equal(left, right) == (node.op == Op::equal);
    return in_order(node, left.value, right.value);
  }

  bool equal(const Operand& left, const Operand& right) {
    if (left.value.type() != right.value.type() && !(is_number(left.value) && is_number(right.value))) return false;
    if (left.value.text()) return left.value.text() == right.value.text();
    if (left.value.elements().size() != right.value.elements().size()) return false;
    if (left.value.entries().size() != right.value.entries().size()) return false;
    std::string left_storage, right_storage;
    return canonical_of(left, left_storage) == canonical_of(right, right_storage);
  }

  std::string_view canonical_of(const Operand& operand, std::string& storage) {
    Index* index = index_of(operand);
    return index != nullptr ? index->canonical() : storage = canonical(operand.value);
  }

  // Appends a value that lies nowhere yet.
  void build(const Node& node, Writer out) {
    std::string left, right;
    const auto operand = [&](std::size_t which) {
      return evaluate(node.operands[which], which == 0 ? left : right).value;
    };
    switch (node.op) {
      case Op::id: return out.write(scope_.id);
      case Op::index: return out.write(scope_.index);
      case Op::list:
      case Op::map: return build_container(node, out);
      case Op::join: return join(node, out);
      case Op::size: return out.write(measure(node.operands[0], operand(0)));
      case Op::negate: return negate(node, operand(0), out);
      default: {
        const Value first = operand(0);
        const Value second = operand(1);
        spend(first.bytes().size() + second.bytes().size());
        calculate(node, first, second, out);
      }
    }
  }

  void build_container(const Node& node, Writer out) {
    open_container(node, out);
    std::string storage;
    for (const Node& child : node.operands) {
      if ((child.op == Op::list || child.op == Op::map || child.op == Op::id) && !remembers(child)) {
        build(child, out);
        check_size(out.buffer().size());
        continue;
      }
      const Operand built = evaluate(child, storage);
      check_size(out.buffer().size() + built.bytes());
      spend(built.bytes());
      out.write(built.value);
    }
  }

  void join(const Node& node, Writer out) {
    std::string text, storage;
    for (const Node& part : node.operands) append_as_text(part, evaluate(part, storage).value, text);
    spend(text.size());
    out.write(text);
  }

  std::size_t measure(const Node& operand, Value value) {
    if (value.text()) spend(value.bytes().size());
    return size_of(operand, value);
  }

  void spend(std::size_t bytes) {
    note_work(scope_, bytes);
    spent_ += bytes;
    if (spent_ <= limits::expression_work_bytes) return;
    throw Error{Code::too_large, fmt::format("the expression copies or compares too much; the limit is {} MiB",
                                             limits::expression_work_bytes / limits::mib)};
  }

  const Scope& scope_;
  Indexes indexes_;
  std::size_t walked_ = 0;
  std::size_t spent_ = 0;
  bool recalling_ = false;
};

// What the items of an `each` share is walked for the first of them only.
Result<> check_result(const Node& root, const Scope& scope, Value value) {
  const auto check = [&](Value walked) {
    note_work(scope, walked.bytes().size());
    return check_payload(walked, "the expression's value");
  };
  if (scope.memo == nullptr) return check(value);
  Memo::Contents& memo = scope.memo->contents();
  if (value.bytes().size() < worth_an_outline || value.bytes().size() > limits::payload_bytes) return check(value);
  if (!memo.checked.contains(&root)) return check(value).transform([&] { memo.checked.insert(&root); });
  std::string outline;
  Evaluator{scope}.outline(root, Writer{outline});
  return check(Value::trusted(outline));
}

}  // namespace

Memo::Memo() : contents_{std::make_unique<Contents>()} {}

Memo::~Memo() = default;

Expression::Expression(std::shared_ptr<const Node> root, std::string text)
    : root_{std::move(root)}, text_{std::move(text)} {}

Result<Value> Expression::evaluate(const Scope& scope, std::string& storage) const {
  try {
    const Value value = Evaluator{scope}.evaluate(*root_, storage).value;
    return check_result(*root_, scope, value).transform([&] { return value; });
  } catch (Error& error) {
    return std::unexpected{std::move(error)};
  }
}

bool Expression::depends_on_item() const { return root_->reads_item; }

std::string Expression::text() const { return text_; }

}  // namespace skald::definition
