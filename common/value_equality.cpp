#include <algorithm>
#include <vector>

#include "common/value.hpp"
#include "common/writer.hpp"

namespace skald {
namespace {

void write_canonical(Writer out, Value value);

void write_number(Writer out, Value number) {
  if (const auto integer = number.integer()) return out.write(*integer);
  if (const auto natural = number.natural()) return out.write(*natural);
  out.write(*number.number());
}

void write_sorted(Writer out, Children<Entry> entries) {
  std::string unsorted;
  std::vector<std::size_t> ends;
  for (const Entry& entry : entries) {
    write_canonical(Writer{unsorted}, entry.key);
    write_canonical(Writer{unsorted}, entry.value);
    ends.push_back(unsorted.size());
  }
  std::vector<std::string_view> pairs;
  pairs.reserve(ends.size());
  for (std::size_t begin = 0; const std::size_t end : ends) {
    pairs.emplace_back(unsorted.data() + begin, end - begin);
    begin = end;
  }
  std::ranges::sort(pairs);
  out.map(pairs.size());
  for (const std::string_view pair : pairs) out.buffer() += pair;
}

void write_canonical(Writer out, Value value) {
  switch (value.type()) {
    case Type::nil:
    case Type::boolean: return out.write(value);
    case Type::integer:
    case Type::floating: return write_number(out, value);
    case Type::text: return out.write(*value.text());
    case Type::binary: return out.binary(*value.binary());
    case Type::extension: return out.extension(*value.extension());
    case Type::map: return write_sorted(out, value.entries());
    case Type::list:
      out.list(value.elements().size());
      for (const Value element : value.elements()) write_canonical(out, element);
  }
}

}  // namespace

std::string canonical(Value value) {
  std::string bytes;
  write_canonical(Writer{bytes}, value);
  return bytes;
}

bool equivalent(Value left, Value right) {
  return left.bytes() == right.bytes() || canonical(left) == canonical(right);
}

}  // namespace skald
