// The paths of a drill: which faults there are, where each applies, and what comes of trying one.
#pragma once

#include <string>
#include <vector>

#include <skald/data.hpp>

#include "common/names.hpp"
#include "orchestrator/definition/definition.hpp"

namespace skald::cli::drill {

enum class Fault : std::uint8_t {
  none,
  refusal,
  lost_request,
  lost_answer,
  repeat,
  compensation_alone,
  late_action,
  repeated_compensation,
  cancel,
  no_signal,
};
inline constexpr auto faults =
    names<Fault>("none", "refusal", "lost request", "lost answer", "repeat", "compensation with no action",
                 "action after its compensation", "repeated compensation", "cancel", "no signal");

// What to change if the data are wrong after this fault.
std::string_view likely_fix(Fault fault);

// A step, or one item of it, as a saga met it.
struct Visit {
  const definition::Step* step = nullptr;
  std::optional<std::uint64_t> item;
  bool past_no_return = false;
  bool refused = false;
};

// "pay", or "reserve[0]".
std::string label_of(std::string_view name, std::optional<std::uint64_t> item);

struct Path {
  Fault fault = Fault::none;
  Visit target;  // As on the plain path, which itself has none.

  [[nodiscard]] std::string step() const {
    return target.step != nullptr ? label_of(target.step->name, target.item) : "";
  }
  [[nodiscard]] std::string name() const;
};

// The paths for one step: none if the plain path, whose visits these are, did not come to it.
std::vector<Path> paths_for(const definition::Step& step, const std::vector<Visit>& visits);

struct Finding {
  std::string what;
  std::string fix;
  SKALD_FIELDS(what, fix)
};

// One line of what happened: a command or an act of the drill, and what came of it.
struct Event {
  std::string subject;
  std::string result;
  SKALD_FIELDS(subject, result)
};

struct Verdict {
  Path path;
  std::string id;
  std::string state;  // The saga's last.
  std::vector<Event> events;
  std::vector<Finding> findings;
  std::vector<Visit> visits;
  std::string not_run;        // Why, if so.
  bool out_of_touch = false;  // A handler is missing, or may yet act at any time: no later path could be judged.
  Duration time{};

  [[nodiscard]] bool failed() const { return !findings.empty(); }
};

}  // namespace skald::cli::drill
