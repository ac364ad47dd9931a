// C++ values to and from msgpack: bool, integers, floats, strings, std::vector<std::byte> (binary), optionals,
// vectors and other sequences, maps, structs with SKALD_FIELDS, and Data, which passes through untouched.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

// Inside a struct, names the members that make it a map. Only a std::optional or Data member may be missing.
//   struct Item { std::string sku; int count; SKALD_FIELDS(sku, count) };
#define SKALD_FIELDS(...)                                                  \
  static constexpr std::string_view skald_names() { return #__VA_ARGS__; } \
  auto skald_members() { return std::tie(__VA_ARGS__); }                   \
  auto skald_members() const { return std::tie(__VA_ARGS__); }

namespace skald::worker {

template <typename T>
concept Record = requires { T::skald_names(); };
template <typename T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <typename T>
concept Keyed = requires { typename T::mapped_type; };

// Calls visit(name, member) for each of the SKALD_FIELDS.
template <typename T, typename Visit>
void for_each_field(T& record, Visit visit) {
  static constexpr auto field_names = [] {
    std::array<std::string_view, std::tuple_size_v<decltype(std::declval<T>().skald_members())>> found;
    std::string_view rest = T::skald_names();
    for (std::string_view& name : found) {
      rest.remove_prefix(rest.find_first_not_of(", "));
      name = rest.substr(0, rest.find_first_of(", "));
      rest.remove_prefix(name.size());
    }
    return found;
  }();
  std::size_t index = 0;
  std::apply([&](auto&... members) { (visit(field_names[index++], members), ...); }, record.skald_members());
}

template <typename... Parts>
struct Fields {
  std::tuple<Parts...> names_and_values;
};

}  // namespace skald::worker

namespace skald {
inline namespace v1 {

// Says which field is wrong and how: "input.items[2].count is text; it must be an integer".
class BadData : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A view of one msgpack value. It does not own its bytes: a command's last until the handler returns.
class Data {
 public:
  Data() = default;
  // Throws BadData unless `msgpack` is one value, or empty for a missing one. Errors call it `name`.
  explicit Data(std::string_view msgpack, const char* name = "data");

  [[nodiscard]] std::string_view bytes() const { return missing_ ? nil : bytes_; }
  // Also true of what is missing.
  [[nodiscard]] bool is_nil() const { return bytes() == nil; }

  // A map's field. That it is missing is an error only once it is read as something that cannot be nil.
  [[nodiscard]] Data operator[](std::string_view field) const;
  [[nodiscard]] std::vector<Data> elements() const;
  [[nodiscard]] std::vector<std::pair<Data, Data>> entries() const;

  // Throws BadData. Fields that T does not name are ignored.
  template <typename T>
  [[nodiscard]] T as() const;

 private:
  static constexpr std::string_view nil = "\xc0";

  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] std::uint64_t natural(std::uint64_t most) const;
  [[nodiscard]] double number() const;
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::vector<std::byte> binary() const;

  [[nodiscard]] Data part(std::string_view bytes) const;
  [[noreturn]] void reject(std::string_view wanted) const;

  // A path costs nothing until there is an error: it is then found from where bytes_ lie in root_.
  const char* root_name_ = "data";
  std::string_view root_ = nil;
  std::string_view bytes_ = nil;
  std::optional<std::string> missing_;  // The part of the path, below bytes_, that is not there.
};

// Appends values to a string.
class Encoder {
 public:
  explicit Encoder(std::string& msgpack) : msgpack_{&msgpack} {}

  template <typename T>
  void write(const T& value);
  template <typename... Parts>
  void write(const worker::Fields<Parts...>& value) {
    map(sizeof...(Parts) / 2);
    std::apply([this](const auto&... parts) { (this->write(parts), ...); }, value.names_and_values);
  }

  // Headers: the caller then writes that many elements, or keys and values.
  void list(std::size_t elements);
  void map(std::size_t entries);

 private:
  void boolean(bool truth);
  void integer(std::int64_t value);
  void natural(std::uint64_t value);
  void number(double value);
  void text(std::string_view value);
  void binary(const std::vector<std::byte>& value);

  std::string* msgpack_;
};

template <typename T>
std::string encode(const T& value) {
  std::string msgpack;
  Encoder{msgpack}.write(value);
  return msgpack;
}

// A map that needs no struct: skald::ok(skald::fields("order", 7, "paid", true)).
template <typename... Parts>
auto fields(Parts... names_and_values) {
  static_assert(sizeof...(Parts) % 2 == 0, "skald::fields takes a name and a value in turn");
  return worker::Fields<Parts...>{{std::move(names_and_values)...}};
}

template <typename T>
T Data::as() const {
  if constexpr (std::same_as<T, Data>) {
    return *this;
  } else if constexpr (std::same_as<T, bool>) {
    return boolean();
  } else if constexpr (std::signed_integral<T>) {
    return static_cast<T>(integer(std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  } else if constexpr (std::unsigned_integral<T>) {
    return static_cast<T>(natural(std::numeric_limits<T>::max()));
  } else if constexpr (std::floating_point<T>) {
    return static_cast<T>(number());
  } else if constexpr (std::same_as<T, std::string> || std::same_as<T, std::string_view>) {
    return T{text()};
  } else if constexpr (std::same_as<T, std::vector<std::byte>>) {
    return binary();
  } else if constexpr (worker::Optional<T>) {
    return is_nil() ? T{} : T{as<typename T::value_type>()};
  } else if constexpr (worker::Record<T>) {
    if (is_nil()) reject("a map");
    T record{};
    worker::for_each_field(record, [this]<typename Member>(std::string_view name, Member& member) {
      member = (*this)[name].template as<Member>();
    });
    return record;
  } else if constexpr (worker::Keyed<T>) {
    T mapping;
    for (const auto& [key, value] : entries()) {
      auto read_key = key.template as<typename T::key_type>();
      mapping.emplace(std::move(read_key), value.template as<typename T::mapped_type>());
    }
    return mapping;
  } else {
    static_assert(requires { typename T::value_type; }, "a struct needs SKALD_FIELDS");
    T sequence;
    for (const Data& element : elements()) sequence.insert(sequence.end(), element.as<typename T::value_type>());
    return sequence;
  }
}

template <typename T>
void Encoder::write(const T& value) {
  if constexpr (std::same_as<T, Data>) {
    msgpack_->append(value.bytes());
  } else if constexpr (std::same_as<T, std::nullptr_t> || std::same_as<T, std::nullopt_t>) {
    write(Data{});
  } else if constexpr (std::same_as<T, bool>) {
    boolean(value);
  } else if constexpr (std::signed_integral<T>) {
    integer(value);
  } else if constexpr (std::unsigned_integral<T>) {
    natural(value);
  } else if constexpr (std::floating_point<T>) {
    number(value);
  } else if constexpr (std::convertible_to<const T&, std::string_view>) {
    text(value);
  } else if constexpr (std::same_as<T, std::vector<std::byte>>) {
    binary(value);
  } else if constexpr (worker::Optional<T>) {
    value ? write(*value) : write(nullptr);
  } else if constexpr (worker::Record<T>) {
    map(std::tuple_size_v<decltype(value.skald_members())>);
    worker::for_each_field(value, [this](std::string_view name, const auto& member) {
      text(name);
      this->write(member);
    });
  } else if constexpr (worker::Keyed<T>) {
    map(value.size());
    for (const auto& [key, mapped] : value) {
      write(key);
      write(mapped);
    }
  } else {
    static_assert(requires { typename T::value_type; }, "a struct needs SKALD_FIELDS");
    list(value.size());
    for (const typename T::value_type& element : value) write(element);
  }
}

}  // namespace v1
}  // namespace skald
