// Appends msgpack to a buffer.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/invariant.hpp"
#include "common/markers.hpp"
#include "common/value.hpp"

namespace skald {

// A cheap handle: pass it by value. The buffer is a std::string or a Draft.
template <typename Buffer>
class BasicWriter {
 public:
  explicit BasicWriter(Buffer& buffer) : buffer_{&buffer} {}

  void nil() { marker(markers::nil); }
  void write(Value value) { buffer_->append(value.bytes()); }
  void write(std::string_view text) {
    text.size() < markers::short_text_limit ? marker(markers::first_text + text.size()) : text_header(text.size());
    buffer_->append(text);
  }
  void write(double number);  // Always a float, even if whole.
  template <std::integral Number>
  void write(Number number) {
    if constexpr (std::same_as<Number, bool>) {
      marker(number ? markers::yes : markers::no);
    } else if (static_cast<std::uint64_t>(number) < markers::first_map) {
      marker(static_cast<std::size_t>(number));
    } else if constexpr (std::signed_integral<Number>) {
      integer(number);
    } else {
      natural(number);
    }
  }
  void binary(std::string_view bytes);
  void extension(std::string_view type_and_data);

  // Headers: the caller then writes that many elements, or keys and values.
  void list(std::size_t elements) {
    elements < markers::short_list_limit ? marker(markers::first_list + elements) : list_header(elements);
  }
  void map(std::size_t entries);

  [[nodiscard]] Buffer& buffer() const { return *buffer_; }

 private:
  // Most values and headers are one byte, and are written inline.
  void marker(std::size_t byte) { buffer_->push_back(static_cast<char>(byte)); }
  void text_header(std::size_t size);
  void list_header(std::size_t elements);
  void integer(std::int64_t number);
  void natural(std::uint64_t number);

  Buffer* buffer_;
};

// Writes a map whose size is not known beforehand, up to 65,535 entries. It is complete after every entry.
template <typename Buffer>
class BasicMapWriter {
 public:
  explicit BasicMapWriter(BasicWriter<Buffer> out) : BasicMapWriter{out.buffer()} {}
  explicit BasicMapWriter(Buffer& buffer) : out_{buffer}, header_{buffer.size()} { buffer.append(empty_header); }

  // The caller must write one value with the result.
  [[nodiscard]] BasicWriter<Buffer> key(std::string_view name) {
    count(1);
    out_.write(name);
    return out_;
  }
  // Adds all the entries of a map that another MapWriter wrote.
  BasicMapWriter& fields_of(std::string_view map) {
    count(static_cast<std::uint16_t>(static_cast<std::uint8_t>(map[1]) << 8 | static_cast<std::uint8_t>(map[2])));
    out_.buffer().append(map.substr(empty_header.size()));
    return *this;
  }

  template <typename T>
  BasicMapWriter& field(std::string_view name, const T& value) {
    key(name).write(value);
    return *this;
  }

 private:
  static constexpr std::string_view empty_header{"\xde\0\0", 3};

  void count(std::uint16_t more) {
    entries_ = static_cast<std::uint16_t>(entries_ + more);
    invariant(entries_ >= more, "a MapWriter's entries fit its header");
    char* header = out_.buffer().data() + header_;
    header[1] = static_cast<char>(entries_ >> 8);
    header[2] = static_cast<char>(entries_);
  }

  BasicWriter<Buffer> out_;
  std::size_t header_;
  std::uint16_t entries_ = 0;
};

using Writer = BasicWriter<std::string>;
using MapWriter = BasicMapWriter<std::string>;

// Writes a list whose size is not known beforehand, such as a batch of messages.
class ListWriter {
 public:
  ListWriter() { clear(); }

  // The caller must write one value with the result.
  [[nodiscard]] Writer next() {
    ++count_;
    return Writer{buffer_};
  }
  [[nodiscard]] std::uint32_t count() const { return count_; }
  [[nodiscard]] std::size_t size() const { return buffer_.size(); }
  // Valid until the next change.
  [[nodiscard]] Value list();
  void clear();

 private:
  std::string buffer_;
  std::uint32_t count_ = 0;
};

}  // namespace skald
