// Handlers for the drill to judge. `take` and `give` keep a count for each saga, and are right but for the setting
// `flaw`. The drill sends one command at a time, so they need no lock.
#include <cstdlib>
#include <iostream>
#include <map>
#include <memory>
#include <set>
#include <thread>
#include <utility>

#include <skald/plugin.hpp>

namespace {

using skald::Command;
using skald::Outcome;

struct Books {
  std::string flaw;
  std::map<std::string, int> taken;  // By saga.
  std::set<std::string> done;        // Keys.
  std::set<std::string> blocked;

  Outcome take(const Command& command) {
    const std::string key{command.key()};
    if (blocked.contains(key) && flaw != "late") return skald::failed("too late");
    if (flaw == "runs-out" && done.size() == 2 && !done.contains(key)) return skald::failed("sold out");
    const bool fresh = done.insert(key).second;
    if (!fresh && flaw == "refuses-repeat") return skald::failed("exists already");
    if (fresh || flaw == "repeats") ++taken[std::string{command.id()}];
    return fresh || flaw != "forgets-output" ? skald::ok(skald::fields("ticket", 7)) : skald::ok();
  }

  Outcome give(const Command& command) {
    const std::string action{command.action_key()};
    blocked.insert(action);
    if (!done.contains(action) && flaw == "refuses-nothing") return skald::failed("nothing to undo");
    const bool fresh = done.emplace(command.key()).second;
    const bool owed = done.contains(action) || flaw == "alone";
    if (owed && (fresh || flaw == "twice")) {
      --taken[std::string{command.id()}];
    }
    return skald::ok();
  }
};

}  // namespace

SKALD_PLUGIN(registry) {
  const auto books = std::make_shared<Books>(Books{registry.setting("flaw", "")});
  registry.handle("take", [books](const Command& command) { return books->take(command); });
  registry.handle("give", [books](const Command& command) { return books->give(command); });
  registry.handle("counted", [books](const Command& command) {
    const int due = command.input()["state"].as<std::string>() == "completed" ? 1 : 0;
    const int taken = books->taken[command.input()["id"].as<std::string>()];
    return taken == due ? skald::ok() : skald::failed(std::to_string(taken) + " taken");
  });

  registry.handle("fine", [](const Command&) { return skald::ok(); });
  registry.handle("says", [](const Command& command) {
    std::cout << "called " << command.step() << '\n' << std::flush;
    return skald::ok();
  });
  registry.handle("once", [used = std::make_shared<bool>()](const Command&) {
    return std::exchange(*used, true) ? skald::failed("the name is taken") : skald::ok();
  });
  registry.handle("refuses", [](const Command&) { return skald::failed("<no> & \"never\" ]]> \x1b[2J \uFFFF"); });
  registry.handle("errs", [](const Command&) { return skald::error("no database"); });
  registry.handle("crashes", [](const Command&) -> Outcome { std::_Exit(EXIT_FAILURE); });
  registry.handle("hangs", [](const Command&) {
    std::this_thread::sleep_for(std::chrono::hours{1});
    return skald::ok();
  });
  registry.handle("forgets", [](const Command&) { return skald::pending(); });
  registry.handle("defers", [](const Command& command) {
    std::thread{[later = command.later()] {
      std::this_thread::sleep_for(std::chrono::milliseconds{20});
      later.answer(skald::ok(skald::fields("ticket", 7)));
    }}.detach();
    return skald::pending();
  });
}
