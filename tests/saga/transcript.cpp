#include "tests/saga/transcript.hpp"

#include <fmt/format.h>

#include "common/limits.hpp"

namespace skald::test {
namespace {

using namespace std::chrono_literals;

const std::string main_saga = "it";
const std::string main_worker = "main";

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

std::string about(std::string_view id, std::string_view text) {
  return id == main_saga ? std::string{text} : fmt::format("{}: {}", id, text);
}

// The fields that are there, with spaces between.
std::string row_of(Value map, std::initializer_list<std::string_view> fields) {
  std::vector<std::string> present;
  for (const std::string_view field : fields) {
    const bool goes_without_saying = map[field].is_nil() || map[field].text() == "action";
    if (!goes_without_saying) present.push_back((field == "attempt" ? "#" : "") + shown(map[field]));
  }
  return fmt::format("{}", fmt::join(present, " "));
}

scheduler::Quota quota_in(const std::string& text) {
  return {static_cast<std::uint32_t>(std::stoul(text)), parse_duration(text.substr(text.find('/') + 1)).value()};
}

}  // namespace

Transcript::Line::Line(std::string_view text) : id{main_saga} {
  for (const std::string& word : words_in(text)) {
    if (word.ends_with("MiB")) {
      const std::size_t equals = word.find('=');
      fields.with(word.substr(0, equals), text_of_size(std::stoul(word.substr(equals + 1)) * limits::mib));
    } else if (word.contains('=')) {
      fields.with(word);
    } else if (verb.empty() && word.ends_with(':')) {
      id = word.substr(0, word.size() - 1);
      names_a_saga = true;
    } else {
      verb.empty() ? verb = word : words.emplace_back(word);
    }
  }
}

Transcript::Transcript() { rig_.send("observer", "subscribe"); }

void Transcript::define(std::string_view source) {
  rig_.send("client", Message{"define"}.with("source", source));
  const auto compiled = definition::compile(source).value();
  handlers_.insert(compiled->notify);
  for (const definition::Step& step : compiled->steps) handlers_.insert({step.action, step.compensation});
  if (!main_worker_steered_) {
    ListWriter all;
    for (const std::string& handler : handlers_) all.next().write(handler);
    const Message hello = Message{"hello capacity=100000"}.with("handlers", all.list());
    rig_.send(main_worker, hellos_.insert_or_assign(main_worker, hello).first->second);
  }
  observe();
}

std::string Transcript::play(std::string_view input) {
  Line line{input};
  for (auto times = line.fields.at("times").natural().value_or(1); times > 1; --times) {
    act(line);
    rig_.run_until(rig_.now() + 2h, true);
    observe();
    events_.clear();
  }
  act(line);
  observe();
  return fmt::format("{}", fmt::join(std::exchange(events_, {}), ", "));
}

void Transcript::act(Line& line) {
  const std::string& verb = line.verb;
  if (is_one_of(verb, {"ok", "failed", "error", "pending", "extend", "release"})) return report(line);
  if (is_one_of(verb, {"after", "later", "timeout"})) return pass_time(line);
  if (verb == "hello") return greet(line);
  if (verb == "protect") return protect(line);
  if (verb == "restart") return restart();
  if (verb == "disconnect") return rig_.disconnect(line.words.empty() ? main_worker : line.words[0]);
  if (verb == "reading") return rig_.congest(line.words.at(0), line.words.at(1) == "stops");
  if (verb == "commits") return rig_.hold_commits(line.words.at(0) == "stop");
  if (verb == "fetches") return rig_.hold_fetches(line.words.at(0) == "stop");
  if (verb == "lease") return rig_.set_leased(line.words.at(0) != "lapses");
  if (verb == "expire") return rig_.store().expire(rig_.now());
  if (verb == "command") return inspect(line, sent(line).command, 1);
  if (verb == "reply") return inspect(line, reply_, 0);
  request(line);
}

void Transcript::pass_time(const Line& line) {
  if (line.verb == "after") return rig_.run_until(rig_.now() + parse_duration(line.words.at(0)).value());
  if (line.verb == "later") return rig_.run_until(rig_.now() + 2h, true);
  constexpr Duration first_backoff = 250ms;
  const Sent& attempt = sent(line);
  rig_.run_until(attempt.at + Duration{attempt.command.at("timeout_ms").integer().value()} + first_backoff, true);
}

void Transcript::request(Line& line) {
  const std::map<std::string, std::vector<std::string>> unnamed_fields{
      {"start", {"saga"}}, {"signal", {"name"}}, {"resolve", {"step", "status"}}};
  Message& request = line.fields.with("op", line.verb).with("history", true);
  if (const auto names = unnamed_fields.find(line.verb); names != unnamed_fields.end()) {
    for (std::size_t index = 0; const std::string& name : names->second) request.with(name, line.words.at(index++));
  }
  if (line.verb != "subscribe" || line.names_a_saga) request.with("id", line.id);
  if (request["cursor"] == "next") request.with("cursor", cursor_);
  if (!request.at("wait").is_nil() && request.at("ref").is_nil()) request.with("ref=waited");
  rig_.send(line.verb.ends_with("subscribe") ? "subscriber" : "client", request);
  observe();
  if (line.verb == "status" && reply_.verdict() == "ok") inspect(line, reply_, 0);
}

void Transcript::report(Line& line) {
  const Sent& attempt = sent(line);
  const bool outcome = !is_one_of(line.verb, {"extend", "release"});
  line.fields.with("op", outcome ? "outcome" : line.verb).with("token", attempt.command.at("token"));
  if (outcome) line.fields.with("status", line.verb);
  const std::string from = shown(line.fields.at("from"));
  rig_.send(from == "-" ? attempt.worker : from, line.fields);
}

void Transcript::greet(Line& line) {
  const std::string worker = line.words.empty() ? main_worker : line.words[0];
  main_worker_steered_ = main_worker_steered_ || worker == main_worker;
  Message& kept = hellos_.try_emplace(worker, hellos_.at(main_worker)).first->second;
  for (const char* field : {"handlers", "capacity"}) {
    if (!line.fields.at(field).is_nil()) kept.with(field, line.fields.at(field));
  }
  ListWriter holding;
  if (const auto call = line.fields.at("holding").text()) {
    holding.next().write(sent(Line{about(line.id, "command " + std::string{*call})}).command.at("token"));
  }
  rig_.send(worker, Message{kept}.with("holding", holding.list()));
}

void Transcript::protect(const Line& line) {
  scheduler::Policy& policy = rig_.settings.policies[line.words.at(0)];
  if (const auto most = line.fields.at("concurrency").natural()) policy.concurrency = *most;
  if (line.fields.at("rate").text()) policy.rate = quota_in(line.fields["rate"]);
  if (line.fields.at("breaker").text()) policy.breaker = quota_in(line.fields["breaker"]);
  restart();
}

void Transcript::restart() {
  const bool comes_back = rig_.connected(main_worker);
  rig_.restart();
  rig_.send("observer", "subscribe");
  if (comes_back) rig_.send(main_worker, hellos_.at(main_worker));
}

const Transcript::Sent& Transcript::sent(const Line& line) const {
  const std::string name = about(line.id, line.words.at(0));
  const std::string which = line.words.size() > 1 ? line.words[1] : "";
  const Sent* found = nullptr;
  for (const Sent& each : sent_) {
    if (each.name != name || (which.starts_with('#') && which != '#' + each.command["attempt"])) continue;
    if (found == nullptr || which != "first") found = &each;
  }
  if (found == nullptr) throw std::invalid_argument{"no such command has been sent"};
  return *found;
}

void Transcript::inspect(const Line& line, const Message& message, std::size_t first_path) {
  for (const std::string& path : std::span{line.words}.subspan(first_path)) {
    if (path.starts_with('#') || path == "first") continue;
    if (path.ends_with("key") && message.at(path).text()) {
      events_.push_back(alias_of(message[path]));
    } else if (path == "steps") {
      for (const Value step : message.at(path).elements()) events_.push_back(row_of(step, {"name", "state"}));
    } else if (path == "history") {
      for (const Value event : message.at(path).elements()) {
        events_.push_back(
            row_of(event, {"event", "step", "index", "phase", "attempt", "code", "name", "status", "state"}));
      }
    } else if (path == "reasons") {
      for (const Value event : message.at("history").elements()) {
        if (!event["message"].is_nil()) events_.push_back(row_of(event, {"event", "message"}));
      }
    } else {
      events_.push_back(message[path]);
    }
  }
}

// No order is promised among commands, so they come last, sorted.
void Transcript::observe() {
  std::multiset<std::string> commands;
  for (Rig::Delivery& delivery : rig_.take_deliveries()) {
    const Message& message = delivery.message;
    if (message["op"] == "command") {
      const std::string item = message.at("index").is_nil() ? "" : '[' + message["index"] + ']';
      const std::string name = about(message["id"], message["handler"] + item);
      commands.insert(name + " #" + message["attempt"] + (delivery.to == main_worker ? "" : " to " + delivery.to));
      sent_.push_back({name, delivery.to, rig_.now(), std::move(delivery.message)});
    } else if (message["op"] != "change") {
      observe_reply(delivery);
    } else if (delivery.to == "subscriber") {
      say(message["id"], "told " + message["state"]);
    } else if (!message["state"].ends_with("ing")) {
      say(message["id"], message["state"]);
    }
  }
  events_.append_range(commands);
}

void Transcript::observe_reply(const Rig::Delivery& delivery) {
  const Message& reply = delivery.message;
  if (delivery.to == "client" || delivery.to == "subscriber" || reply.verdict() != "ok") reply_ = reply;
  if (reply.verdict() != "ok") return events_.push_back(reply.verdict());
  if (reply["ref"] == "waited") say(reply["id"], "reply " + reply["state"]);
  if (reply["ref"] == "receipt") events_.emplace_back("receipt");
  for (const Value summary : reply.at("sagas").elements()) events_.push_back(shown(summary["id"]));
  if (reply.at("cursor").is_nil()) return;
  cursor_ = reply["cursor"];
  events_.emplace_back("more");
}

void Transcript::say(std::string_view id, std::string_view event) { events_.push_back(about(id, event)); }

std::string Transcript::alias_of(const std::string& key) {
  if (!std::ranges::contains(keys_, key)) keys_.push_back(key);
  return fmt::format("key {}", std::ranges::find(keys_, key) - keys_.begin() + 1);
}

}  // namespace skald::test
