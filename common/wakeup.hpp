// Things that end a poll(): another thread's call, or a signal to stop.
#pragma once

#include <initializer_list>

#include "common/descriptor.hpp"
#include "common/time.hpp"

namespace skald {

// Whether any of the descriptors became readable in time.
bool wait_readable(std::initializer_list<int> descriptors, Duration patience);

// Readable from ring() until clear(). Any thread may call either.
class Wakeup {
 public:
  Wakeup();

  void ring() const;
  void clear() const;
  [[nodiscard]] int descriptor() const { return event_.get(); }

 private:
  Descriptor event_;
};

// Turns SIGTERM and SIGINT into a readable descriptor, and ignores SIGPIPE. Make it before any thread starts.
class StopSignals {
 public:
  StopSignals();

  // Consumes one signal, if any has come.
  [[nodiscard]] bool take() const;
  [[nodiscard]] int descriptor() const { return signals_.get(); }

 private:
  Descriptor signals_;
};

}  // namespace skald
