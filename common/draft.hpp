// Bytes that are written in many small pieces, read, and then written anew. Appending to a std::string is a call of
// some fifty instructions; here it is a few, inline.
#pragma once

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

namespace skald {

class Draft {
 public:
  Draft() = default;
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() = default;

  void push_back(char byte) { *extend(1) = byte; }
  void append(std::string_view bytes) { bytes.copy(extend(bytes.size()), bytes.size()); }
  void clear() { end_ = room_.data(); }

  [[nodiscard]] char* data() { return room_.data(); }
  [[nodiscard]] std::size_t size() const { return end_ - room_.data(); }
  [[nodiscard]] std::string_view view() const { return {room_.data(), size()}; }

 private:
  char* extend(std::size_t more) {
    if (more > static_cast<std::size_t>(std::to_address(room_.end()) - end_)) grow(more);
    return std::exchange(end_, end_ + more);
  }
  [[gnu::cold, gnu::noinline]] void grow(std::size_t more) {
    const std::size_t used = size();
    room_.resize(2 * used + more);
    end_ = room_.data() + used;
  }

  std::vector<char> room_;
  char* end_ = room_.data();
};

}  // namespace skald
