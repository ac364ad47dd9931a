#pragma once

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include <unistd.h>

namespace skald {

// Owns a file descriptor.
class Descriptor {
 public:
  // Takes the result of a system call; if that failed, throws a std::system_error that begins with `purpose`.
  Descriptor(int number, const std::string& purpose) : number_{number} {
    if (number < 0) throw std::system_error{errno, std::generic_category(), purpose};
  }
  Descriptor(Descriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

}  // namespace skald
