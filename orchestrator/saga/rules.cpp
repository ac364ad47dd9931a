#include "orchestrator/saga/rules.hpp"

#include <utility>

#include "common/limits.hpp"
#include "common/text.hpp"

namespace skald::saga {

void Rules::write(const Record& record) {
  // The record may point into the journal, which can move as it grows; so it is encoded elsewhere first.
  turn_.record.clear();
  const Duration at = std::max(turn_.now, saga_.updated_at()) - saga_.started_at();
  encode(turn_.record, at, record);

  const std::optional<Address> address = saga::call_of(record);
  const Standing before = address ? standing_of(*address) : Standing{};
  saga_.append(at, record, turn_.record.view());
  if (address) report(*address, before, standing_of(*address));
}

void Rules::report(Address address, Standing before, Standing after) {
  if (after.due != before.due) turn_.timers.push_back({address, before.due, after.due});
  if (after.ready && after.ticket != before.ticket) turn_.tickets.push_back({address, after.ticket});
}

bool Rules::has_room(StepIndex step) const {
  const std::optional<std::uint32_t> cap = saga_.definition().steps[step].max_parallel;
  return !cap || std::cmp_less(saga_.progress(step).tally.busy, *cap);
}

Result<> Rules::check_room_for(Value payload) const {
  if (payload.is_nil() || saga_.journal().size() + payload.bytes().size() <= limits::saga_bytes) return {};
  return refuse(Code::too_large, "the saga would store more than its limit of {} MiB",
                limits::saga_bytes / limits::mib);
}

std::string Rules::kept_of(std::string_view message) const {
  constexpr std::size_t when_full = 64;
  return shortened(message, saga_.journal().size() < limits::saga_bytes ? limits::message_bytes : when_full);
}

// Also lists an attempt that is still in flight although its step is settled.
std::vector<Address> Rules::open_calls() const {
  std::vector<Address> open;
  const auto consider = [&](Address address, const Call& call) {
    if (call.open() || call.activity != Activity::idle) open.push_back(address);
  };
  for (const StepIndex step : saga_.definition().order) {
    for (std::uint32_t item = 0; const Task& task : saga_.tasks(step)) {
      consider({step, Phase::action, item}, task.action);
      consider({step, Phase::compensation, item++}, task.compensation);
    }
  }
  for (const auto& [number, notice] : saga_.notices()) consider({0, Phase::notify, number}, notice.action);
  return open;
}

}  // namespace skald::saga
