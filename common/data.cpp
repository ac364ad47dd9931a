#include <skald/data.hpp>

#include "common/text.hpp"
#include "common/value.hpp"
#include "common/writer.hpp"

namespace skald {
namespace {

bool contains(Value outer, std::string_view inner) {
  return inner.data() >= outer.bytes().data() && inner.data() < outer.bytes().data() + outer.bytes().size();
}

std::string field_step(std::string_view name) { return "." + printable(shortened(name, 64)); }

// Moves `value` to its child that holds `inner`, and returns that step of the path.
std::string descend(Value& value, std::string_view inner) {
  std::size_t index = 0;
  for (const Value element : value.elements()) {
    if (contains(element, inner)) {
      value = element;
      return fmt::format("[{}]", index);
    }
    ++index;
  }
  for (const Entry& entry : value.entries()) {
    if (contains(entry.key, inner)) {
      value = entry.key;
      return "'s key";
    }
    if (contains(entry.value, inner)) {
      value = entry.value;
      const auto number = entry.key.integer();
      return number ? fmt::format("[{}]", *number) : field_step(entry.key.text().value_or("?"));
    }
  }
  throw BadData{"a skald::Data was used after its bytes had gone"};
}

}  // namespace

Data::Data(std::string_view msgpack, const char* name) : root_name_{name} {
  if (msgpack.empty()) {
    missing_.emplace();
    return;
  }
  if (const auto value = Value::parse(msgpack); !value) {
    throw BadData{fmt::format("{} is {}", name, value.error().message)};
  }
  root_ = bytes_ = msgpack;
}

Data Data::part(std::string_view bytes) const {
  Data child = *this;
  child.bytes_ = bytes;
  return child;
}

void Data::reject(std::string_view wanted) const {
  std::string path = root_name_;
  for (Value value = Value::trusted(root_); value.bytes().data() != bytes_.data();) path += descend(value, bytes_);
  if (missing_) throw BadData{fmt::format("{}{} is missing; it must be {}", path, *missing_, wanted)};
  throw BadData{fmt::format("{} is {}; it must be {}", path, describe(Value::trusted(bytes_).type()), wanted)};
}

Data Data::operator[](std::string_view field) const {
  const Value value = Value::trusted(bytes());
  if (const auto found = value.find(field)) return part(found->bytes());
  if (value.type() != Type::map && !value.is_nil()) reject("a map");
  Data absent = *this;
  absent.missing_ = missing_.value_or("") + field_step(field);
  return absent;
}

std::vector<Data> Data::elements() const {
  const Value value = Value::trusted(bytes());
  if (value.type() != Type::list) reject("a list");
  std::vector<Data> found;
  found.reserve(value.elements().size());
  for (const Value element : value.elements()) found.push_back(part(element.bytes()));
  return found;
}

std::vector<std::pair<Data, Data>> Data::entries() const {
  const Value value = Value::trusted(bytes());
  if (value.type() != Type::map) reject("a map");
  std::vector<std::pair<Data, Data>> found;
  found.reserve(value.entries().size());
  for (const Entry& entry : value.entries()) found.emplace_back(part(entry.key.bytes()), part(entry.value.bytes()));
  return found;
}

bool Data::boolean() const {
  if (const auto found = Value::trusted(bytes()).boolean()) return *found;
  reject("true or false");
}

std::int64_t Data::integer(std::int64_t least, std::int64_t most) const {
  const Value value = Value::trusted(bytes());
  if (const auto found = value.integer(); found && *found >= least && *found <= most) return *found;
  reject(value.number() ? fmt::format("an integer from {} to {}", least, most) : "an integer");
}

std::uint64_t Data::natural(std::uint64_t most) const {
  const Value value = Value::trusted(bytes());
  if (const auto found = value.natural(); found && *found <= most) return *found;
  reject(value.number() ? fmt::format("an integer from 0 to {}", most) : "an integer");
}

double Data::number() const {
  if (const auto found = Value::trusted(bytes()).number()) return *found;
  reject("a number");
}

std::string_view Data::text() const {
  if (const auto found = Value::trusted(bytes()).text()) return *found;
  reject("text");
}

std::vector<std::byte> Data::binary() const {
  const auto found = Value::trusted(bytes()).binary();
  if (!found) reject("binary");
  const auto raw = std::as_bytes(std::span{*found});
  return {raw.begin(), raw.end()};
}

void Encoder::list(std::size_t elements) { Writer{*msgpack_}.list(elements); }
void Encoder::map(std::size_t entries) { Writer{*msgpack_}.map(entries); }
void Encoder::boolean(bool truth) { Writer{*msgpack_}.write(truth); }
void Encoder::integer(std::int64_t value) { Writer{*msgpack_}.write(value); }
void Encoder::natural(std::uint64_t value) { Writer{*msgpack_}.write(value); }
void Encoder::number(double value) { Writer{*msgpack_}.write(value); }
void Encoder::text(std::string_view value) { Writer{*msgpack_}.write(value); }

void Encoder::binary(const std::vector<std::byte>& value) {
  Writer{*msgpack_}.binary({reinterpret_cast<const char*>(value.data()), value.size()});
}

}  // namespace skald
