#include "orchestrator/saga/records.hpp"

#include <array>
#include <stdexcept>

#include "common/writer.hpp"

namespace skald::saga {
namespace {

template <typename T>
concept Enum = std::is_enum_v<T>;

// A record is a msgpack list: its kind, its time, and one element for each field.
class FieldWriter {
 public:
  explicit FieldWriter(Draft& draft) : out_{draft} {}

  void operator()(const auto&... fields) {
    out_.list(sizeof...(fields));
    (write(fields), ...);
  }

 private:
  void write(const auto& plain) { out_.write(plain); }
  void write(const Enum auto& value) { out_.write(static_cast<std::uint8_t>(value)); }
  void write(const Duration& duration) { out_.write(duration.count()); }
  void write(const Time& time) { time == never ? out_.nil() : write(time.time_since_epoch()); }
  void write(const Address& address) { out_.write(address.packed()); }
  void write(const Attempt& attempt) { (*this)(attempt.epoch, attempt.number); }
  void write(const Cause& cause) { (*this)(cause.code, cause.message, cause.step); }
  template <typename T>
  void write(const std::optional<T>& maybe) {
    maybe ? write(*maybe) : out_.nil();
  }

  BasicWriter<Draft> out_;
};

[[noreturn]] void damaged() { throw std::runtime_error{"a record is damaged"}; }

template <typename T>
T readable(const std::optional<T>& field) {
  if (!field) damaged();
  return *field;
}

// Fields that an older record lacks keep their defaults.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_{bytes}, left_{readable(Value::take_header(Type::list, rest_))} {}
  explicit FieldReader(Value list) : FieldReader{list.bytes()} {}

  void operator()(auto&... fields) { (read_next(fields), ...); }
  // What follows the list, whatever fields a later release has added to it.
  std::string_view rest() {
    for (; left_ > 0; --left_) readable(Value::take(rest_));
    return rest_;
  }

 private:
  void read_next(auto& field) {
    if (left_ == 0) return;
    --left_;
    read(readable(Value::take(rest_)), field);
  }

  static void read(Value from, Value& value) { value = from; }
  static void read(Value from, bool& truth) { truth = readable(from.boolean()); }
  static void read(Value from, std::string_view& text) { text = readable(from.text()); }
  static void read(Value from, Duration& duration) { duration = Duration{readable(from.integer())}; }
  static void read(Value from, Time& time) { time = from.is_nil() ? never : Time{Duration{readable(from.integer())}}; }
  static void read(Value from, Address& address) { address = Address::unpacked(readable(from.natural())); }
  static void read(Value from, Attempt& attempt) { FieldReader{from}(attempt.epoch, attempt.number); }
  static void read(Value from, Cause& cause) { FieldReader{from}(cause.code, cause.message, cause.step); }
  template <typename T>
  static void read(Value from, T& number) {
    number = static_cast<T>(readable(from.natural()));
  }
  template <typename T>
  static void read(Value from, std::optional<T>& maybe) {
    if (!from.is_nil()) read(from, maybe.emplace(T{}));
  }

  std::string_view rest_;
  std::uint32_t left_;
};

template <std::size_t... kind>
constexpr auto readers_of(std::index_sequence<kind...> /*kinds*/) {
  return std::array{+[](Record& record, FieldReader& reader) { record.emplace<kind>().fields(reader); }...};
}

constexpr auto readers = readers_of(std::make_index_sequence<std::variant_size_v<Record>>{});

}  // namespace

void encode(Draft& out, Duration at, const Record& record) {
  const auto write = [&](const auto&... fields) { FieldWriter{out}(record.index(), at, fields...); };
  std::visit([&](auto kind) { kind.fields(write); }, record);
}

Stamped decode(std::string_view& journal) {
  FieldReader reader{journal};
  std::size_t kind = readers.size();
  Stamped stamped{};
  reader(kind, stamped.at);
  if (kind >= readers.size()) throw std::runtime_error{"a record is of an unknown kind"};
  readers[kind](stamped.record, reader);
  journal = reader.rest();
  return stamped;
}

template <typename Kind>
Kind decode_as(std::string_view record) {
  FieldReader reader{record};
  std::size_t kind = readers.size();
  Duration at;
  reader(kind, at);
  if (constexpr std::size_t expected = Record{Kind{}}.index(); kind != expected) damaged();
  Kind decoded;
  decoded.fields(reader);
  return decoded;
}

template record::Started decode_as(std::string_view);
template record::Erred decode_as(std::string_view);
template record::Refused decode_as(std::string_view);
template record::Stuck decode_as(std::string_view);
template record::RolledBack decode_as(std::string_view);
template record::Ended decode_as(std::string_view);

bool has_payload(const Record& record) {
  return std::visit(
      [](auto kind) {
        bool found = false;
        kind.fields([&]<typename... Field>(const Field&...) { found = (std::same_as<Field, Value> || ...); });
        return found;
      },
      record);
}

std::optional<Address> call_of(const Record& record) {
  return std::visit(
      [](const auto& kind) -> std::optional<Address> {
        if constexpr (requires { kind.call; }) return kind.call;
        return std::nullopt;
      },
      record);
}

}  // namespace skald::saga
