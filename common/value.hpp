// A view of one msgpack value. Payloads stay as the bytes that were sent, so nothing is lost in translation.
// msgpack-cxx can only unpack into a tree, at 24 bytes a node and with no way back to the bytes; hence this reader.
#pragma once

#include <array>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>

#include "common/error.hpp"
#include "common/markers.hpp"

namespace skald {

enum class Type : std::uint8_t { nil, boolean, integer, floating, text, binary, list, map, extension };

// For messages: "a list", "text", "nil".
std::string_view describe(Type type);

template <typename Element>
class Children;
struct Entry;

// Does not own its bytes.
class Value {
 public:
  constexpr Value() = default;

  // Checks that `bytes` are exactly one well-formed value. See also check_payload().
  static Result<Value> parse(std::string_view bytes);
  // For bytes that we wrote, or parsed before.
  static constexpr Value trusted(std::string_view bytes) { return Value{bytes}; }
  // Removes the first value from `bytes`; nothing if it is cut short or malformed.
  static std::optional<Value> take(std::string_view& bytes) {
    const std::size_t size = size_of_first(bytes);
    return size == 0 ? std::nullopt : std::optional{cut(bytes, size)};
  }
  static Value take_trusted(std::string_view& bytes) {
    const std::size_t size = size_if_small(bytes);
    return cut(bytes, size != 0 ? size : size_of_any(bytes));
  }
  // These spare a second walk. The first removes just the header of the list or map that begins `bytes`, and gives its
  // length. The second is take(), and on the way calls `visit` with each key and value of a map.
  static std::optional<std::uint32_t> take_header(Type type, std::string_view& bytes) {
    const Header header = header_of(type, bytes);
    bytes.remove_prefix(header.size);
    return header.size == 0 ? std::nullopt : std::optional{header.children};
  }
  static std::optional<Value> take_visiting(std::string_view& bytes, auto&& visit) {
    const Header header = header_of(Type::map, bytes);
    if (header.size == 0) return take(bytes);
    std::string_view rest = bytes.substr(header.size);
    for (std::uint32_t left = header.children; left > 0; --left) {
      const std::size_t key_size = size_of_first(rest);
      const std::size_t value_size = size_of_first({rest.data() + key_size, rest.size() - key_size});
      if (value_size == 0) return std::nullopt;
      visit(Value{{rest.data(), key_size}}, Value{{rest.data() + key_size, value_size}});
      rest.remove_prefix(key_size + value_size);
    }
    return cut(bytes, bytes.size() - rest.size());
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] Type type() const { return types[first_byte(bytes_)]; }
  [[nodiscard]] bool is_nil() const { return bytes_.front() == nil_bytes.front(); }

  // Each is empty for another type. The integers also take a whole float, which is all that JavaScript can send.
  [[nodiscard]] std::optional<bool> boolean() const;
  [[nodiscard]] std::optional<std::int64_t> integer() const {
    const auto [bits, range] = whole();
    return range == Whole::small || range == Whole::negative ? std::optional<std::int64_t>{bits} : std::nullopt;
  }
  [[nodiscard]] std::optional<std::uint64_t> natural() const {
    const auto [bits, range] = whole();
    return range == Whole::small || range == Whole::large ? std::optional{bits} : std::nullopt;
  }
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::optional<std::string_view> text() const {
    if (is_short_text(bytes_)) return std::string_view{bytes_.data() + 1, bytes_.size() - 1};
    return type() == Type::text ? std::optional{body_of(bytes_)} : std::nullopt;
  }
  [[nodiscard]] std::optional<std::string_view> binary() const;
  // An extension's type byte, then its data.
  [[nodiscard]] std::optional<std::string_view> extension() const;

  // Each is empty for another type. A step costs time in proportion to the values that it passes.
  [[nodiscard]] Children<Value> elements() const;
  [[nodiscard]] Children<Entry> entries() const;

  [[nodiscard]] std::optional<Value> find(std::string_view key) const;
  // Nil if there is no such key.
  [[nodiscard]] Value operator[](std::string_view key) const { return find(key).value_or(Value{}); }

 private:
  struct Header {
    std::uint32_t size = 0;
    std::uint32_t children = 0;
  };

  struct Whole {
    enum Range : std::uint64_t { none, negative, small, large };  // From 2 to the 63rd, a number is large.
    std::uint64_t bits = 0;
    Range range = none;
  };

  static const std::array<Type, 256> types;  // By the first byte.
  static constexpr std::string_view nil_bytes = "\xc0";

  constexpr explicit Value(std::string_view bytes) : bytes_{bytes} {}

  // Most values are small numbers and short texts, which are told apart inline, by their first byte alone.
  static std::size_t first_byte(std::string_view bytes) { return static_cast<std::uint8_t>(bytes.front()); }
  static bool is_short_text(std::string_view bytes) {
    return first_byte(bytes) - markers::first_text < markers::short_text_limit;
  }
  static std::size_t size_if_small(std::string_view bytes) {
    if (is_short_text(bytes)) return 1 + first_byte(bytes) - markers::first_text;
    return first_byte(bytes) < markers::first_map ? 1 : 0;
  }
  // These three give a size of zero for what is malformed.
  static std::size_t size_of_first(std::string_view bytes) {
    const std::size_t small = bytes.empty() ? 0 : size_if_small(bytes);
    return small != 0 && small <= bytes.size() ? small : size_of_any(bytes);
  }
  static std::size_t size_of_any(std::string_view bytes);
  static Header header_of(Type type, std::string_view bytes);
  static Value cut(std::string_view& bytes, std::size_t size) {
    bytes.remove_prefix(size);
    return Value{{bytes.data() - size, size}};
  }
  [[nodiscard]] Whole whole() const {
    return first_byte(bytes_) < markers::first_map ? Whole{first_byte(bytes_), Whole::small} : any_whole(bytes_);
  }
  // With no `this`, and no std::optional to return, these keep to registers.
  static Whole any_whole(std::string_view bytes);
  static std::string_view body_of(std::string_view bytes);

  std::string_view bytes_ = nil_bytes;
};

struct Entry {
  Value key;
  Value value;
};

// The elements of a list or the entries of a map. It is its own iterator.
template <typename Element>
class Children {
 public:
  Children() = default;
  Children(std::string_view bytes, std::uint32_t count) : rest_{bytes}, count_{count} {}

  [[nodiscard]] std::uint32_t size() const { return count_; }
  [[nodiscard]] bool empty() const { return count_ == 0; }

  [[nodiscard]] Children begin() const {
    Children first = *this;
    first.read();
    return first;
  }
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }

  const Element& operator*() const { return current_; }
  Children& operator++() {
    --count_;
    read();
    return *this;
  }
  bool operator==(std::default_sentinel_t /*end*/) const { return count_ == 0; }

 private:
  void read() {
    if (count_ == 0) return;
    if constexpr (std::is_same_v<Element, Entry>) {
      current_.key = Value::take_trusted(rest_);
      current_.value = take_last();
    } else {
      current_ = take_last();
    }
  }
  // The last child is all that is left, so it need not be walked.
  Value take_last() { return count_ == 1 ? Value::trusted(rest_) : Value::take_trusted(rest_); }

  std::string_view rest_;
  std::uint32_t count_ = 0;
  Element current_;
};

// A frame holds one message, or a list of them.
inline Children<Value> messages_in(Value frame) {
  return frame.type() == Type::list ? frame.elements() : Children<Value>{frame.bytes(), 1};
}

// Refuses a payload that is too large, too deep, or holds text that is not UTF-8. `what` names it in the error.
Result<> check_payload(Value payload, std::string_view what);

// Equal with map order aside and numbers by value. Both must have passed check_payload().
bool equivalent(Value left, Value right);
// The bytes that all equivalent values share.
std::string canonical(Value value);

}  // namespace skald
