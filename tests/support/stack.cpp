#include "tests/support/stack.hpp"

#include <stdexcept>

#include "common/writer.hpp"

namespace skald::test {
namespace {

void await_ready(Process& process, const std::filesystem::path& log, const std::function<bool()>& ready) {
  if (!eventually([&] { return process.wait({}) || ready(); }) || process.wait({})) {
    throw std::runtime_error{"a program did not become ready:\n" + contents_of(log)};
  }
}

}  // namespace

Words joined(Words first, const Words& more) {
  first.append_range(more);
  return first;
}

std::string program(std::string_view name) { return build_folder() / "bin" / name; }

std::string plugin(std::string_view name) { return (build_folder() / "plugins" / name).concat(".so"); }

Finished run(const Words& command, const Words& environment, Duration within) {
  const TemporaryFolder folder;
  const auto status = Process{command, {folder / "output", environment}}.wait(within);
  std::string output = contents_of(folder / "output");
  if (!status) throw std::runtime_error{command.front() + " did not end:\n" + output};
  return {*status, std::move(output)};
}

KeyRing::KeyRing(const Words& allowed) {
  add_stranger("orchestrator");
  for (const std::string& roles : allowed) {
    const Finished made = run({program("skald"), "keygen", file(roles), "--role", roles, "--add-to", file("allowed")});
    if (made.status != 0) throw std::runtime_error{made.output};
  }
}

void KeyRing::add_stranger(const std::string& name) const { run({program("skald"), "keygen", file(name)}); }

Words KeyRing::orchestrator_flags() const {
  return {"--listen-key", file("orchestrator.key"), "--allowed-keys", file("allowed")};
}

Words KeyRing::flags(const std::string& name) const {
  return {"--key", file(name + ".key"), "--orchestrator-key", file("orchestrator.pub")};
}

DealerOptions KeyRing::dealing(const std::string& name) const {
  return {read_credentials(file(name + ".key"), file("orchestrator.pub")).value()};
}

Stack::Stack(Words orchestrator_flags, const std::string& endpoint, DealerOptions dealing)
    : endpoint_{endpoint.empty() ? "ipc://" + (folder_ / "skald.sock").string() : endpoint},
      orchestrator_flags_{std::move(orchestrator_flags)},
      dealing_{std::move(dealing)} {
  restart_orchestrator();
}

void Stack::restart_orchestrator() {
  const auto log = folder_ / "orchestrator.log";
  const Words command{program("skald-orchestrator"), "--listen", endpoint_, "--data", folder_ / "data"};
  orchestrator_.emplace(joined(command, orchestrator_flags_), Process::Options{log});

  std::string ping;
  MapWriter{ping}.field("op", "ping");
  Dealer dealer = Dealer::connect(endpoint_, dealing_).value();
  await_ready(*orchestrator_, log, [&] {
    const auto reply = dealer.send(ping) ? dealer.receive(Duration{100}) : std::nullopt;
    return reply && Value::parse(*reply).value()["ok"].boolean() == true;
  });
}

Process& Stack::add_worker(const Words& flags) {
  const auto log = folder_ / fmt::format("worker-{}.log", workers_.size() + 1);
  Process& worker =
      workers_.emplace_back(joined({program("skald-worker"), "--connect", endpoint_}, flags), Process::Options{log});
  await_ready(worker, log, [&] { return contents_of(log).contains("working for"); });
  return worker;
}

}  // namespace skald::test
