#include "common/writer.hpp"

#include <array>
#include <bit>

#include <msgpack/pack.hpp>

#include "common/draft.hpp"

namespace skald {
namespace {

constexpr char float64_marker = '\xcb';
constexpr char list32_marker = '\xdd';

template <typename Buffer>
void pack(Buffer& buffer, auto write) {
  struct Appender {
    Buffer& buffer;
    void write(const char* bytes, std::size_t size) { buffer.append(std::string_view{bytes, size}); }
  } appender{buffer};
  msgpack::packer<Appender> packer{appender};
  write(packer);
}

std::uint32_t length(std::size_t size) { return static_cast<std::uint32_t>(size); }

template <typename Number>
std::array<char, 1 + sizeof(Number)> in_full_width(char marker, Number number) {
  std::array<char, 1 + sizeof(Number)> bytes{marker};
  for (std::size_t place = sizeof number; place > 0; --place, number >>= 8) bytes[place] = static_cast<char>(number);
  return bytes;
}

}  // namespace

template <typename Buffer>
void BasicWriter<Buffer>::text_header(std::size_t size) {
  pack(*buffer_, [&](auto& packer) { packer.pack_str(length(size)); });
}

// msgpack-cxx would write 2.0 as the integer 2.
template <typename Buffer>
void BasicWriter<Buffer>::write(double number) {
  const std::array bytes = in_full_width(float64_marker, std::bit_cast<std::uint64_t>(number));
  buffer_->append(std::string_view{bytes.data(), bytes.size()});
}

template <typename Buffer>
void BasicWriter<Buffer>::binary(std::string_view bytes) {
  pack(*buffer_, [&](auto& packer) { packer.pack_bin(length(bytes.size())); });
  buffer_->append(bytes);
}

template <typename Buffer>
void BasicWriter<Buffer>::extension(std::string_view type_and_data) {
  const std::string_view data = type_and_data.substr(1);
  pack(*buffer_, [&](auto& packer) { packer.pack_ext(data.size(), static_cast<std::int8_t>(type_and_data.front())); });
  buffer_->append(data);
}

template <typename Buffer>
void BasicWriter<Buffer>::list_header(std::size_t elements) {
  pack(*buffer_, [&](auto& packer) { packer.pack_array(length(elements)); });
}

template <typename Buffer>
void BasicWriter<Buffer>::map(std::size_t entries) {
  pack(*buffer_, [&](auto& packer) { packer.pack_map(length(entries)); });
}

template <typename Buffer>
void BasicWriter<Buffer>::integer(std::int64_t number) {
  pack(*buffer_, [&](auto& packer) { packer.pack_int64(number); });
}

template <typename Buffer>
void BasicWriter<Buffer>::natural(std::uint64_t number) {
  pack(*buffer_, [&](auto& packer) { packer.pack_uint64(number); });
}

template class BasicWriter<std::string>;
template class BasicWriter<Draft>;

Value ListWriter::list() {
  std::ranges::copy(in_full_width(list32_marker, count_), buffer_.begin());
  return Value::trusted(buffer_);
}

void ListWriter::clear() {
  constexpr std::size_t worth_keeping = 1 << 20;
  if (buffer_.capacity() > worth_keeping) std::string{}.swap(buffer_);
  count_ = 0;
  buffer_.assign(1 + sizeof count_, '\0');  // For the header.
}

}  // namespace skald
