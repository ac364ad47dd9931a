#include "worker/pool/board.hpp"

#include <sys/mman.h>

#include "common/limits.hpp"
#include "worker/pool/lane.hpp"

namespace skald::worker {
namespace {

constexpr std::size_t front_bytes = 4 * limits::mib;

std::size_t lane_offset(std::size_t index) { return front_bytes + index * Lane::bytes; }

[[noreturn]] void fail() {
  throw std::system_error{errno, std::generic_category(), "cannot share memory with the handlers"};
}

}  // namespace

void Unmap::operator()(char* start) const { ::munmap(start, bytes); }

Board::Board(std::string_view orders) : Board{Descriptor{::memfd_create("skald", MFD_CLOEXEC), "cannot share memory"}} {
  if (orders.size() > front_bytes - sizeof(Header)) throw std::length_error{"the plugins' settings are over 4 MiB"};
  resize(front_bytes);
  new (front_.get()) Header{.orders_bytes = orders.size()};
  orders.copy(front_.get() + sizeof(Header), orders.size());
}

Board::Board(Descriptor memory) : memory_{std::move(memory)}, front_{map(0, front_bytes)} {}

Mapping Board::add_lane(std::size_t index) const {
  resize(lane_offset(index + 1));
  return map_lane(index);
}

Mapping Board::map_lane(std::size_t index) const { return map(lane_offset(index), Lane::bytes); }

void Board::resize(std::size_t bytes) const {
  if (::ftruncate(memory_.get(), static_cast<off_t>(bytes)) != 0) fail();
}

Mapping Board::map(std::size_t offset, std::size_t bytes) const {
  void* start = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory_.get(), static_cast<off_t>(offset));
  if (start == MAP_FAILED) fail();
  ::madvise(start, bytes, MADV_DONTDUMP);  // A core dump would write out every unused page, and delay the restart.
  return {static_cast<char*>(start), Unmap{bytes}};
}

}  // namespace skald::worker
