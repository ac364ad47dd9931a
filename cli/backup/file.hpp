// A backup file: the writes that make a namespace, in blocks with checksums. This is a stored format
// (docs/backup.md).
#pragma once

#include <array>
#include <functional>
#include <span>

#include "common/names.hpp"
#include "common/time.hpp"
#include "common/value.hpp"

namespace skald::backup {

struct Header {
  std::string id;
  std::string name_space;
  Time taken_at;
  std::uint32_t partitions = 0;  // Zero if it has only events.
  std::string secret;
  std::string saga_format;   // Empty if it has no sagas.
  std::string event_format;  // Empty if it has no events.
};

// A set of keys with one hash tag: a partition's number, or `event_part`.
using Part = std::int64_t;
inline constexpr Part event_part = -1;

enum class Verb : std::uint8_t { fields, entry, floor, group, scores, text, forget };
inline constexpr auto verbs = names<Verb>("fields", "entry", "floor", "group", "scores", "text", "forget");

struct Write {
  Verb verb;
  std::string_view key;  // Without the part's prefix, so that the namespace can get another name.
  std::vector<std::string_view> words;
};

struct Block {
  Part part;
  std::vector<Write> writes;
};

using Checksum = std::array<char, 16>;

// Each method may throw what the sink does.
class FileWriter {
 public:
  using Sink = std::function<void(std::string_view bytes)>;

  FileWriter(Sink sink, const Header& header);

  void add(Part part, const Write& write);
  void finish();

 private:
  void end_block();

  Sink sink_;
  Checksum checksum_{};
  Part part_ = 0;
  std::string block_;
};

// Gives out nothing before its checksum has held. Each method throws std::runtime_error if the file is not whole.
class FileReader {
 public:
  // Fills as much of the buffer as the file has left, and says how much that is.
  using Source = std::function<std::size_t(std::span<char> buffer)>;

  explicit FileReader(Source source);

  [[nodiscard]] const Header& header() const { return header_; }
  // Valid until the next call. Nothing at the end.
  std::optional<Block> next();

 private:
  std::string take(std::size_t bytes);
  void read_block();

  Source source_;
  Checksum checksum_{};
  std::uint64_t offset_ = 0;
  std::string block_;
  Header header_;
};

}  // namespace skald::backup
