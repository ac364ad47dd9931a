// Real workers with the plugin `chain` on a real Redis, and no orchestrator.
#pragma once

#include <list>

#include <skald/summary.hpp>

#include "common/limits.hpp"
#include "events/dead_letters.hpp"
#include "events/trace.hpp"
#include "tests/support/redis_server.hpp"
#include "tests/topology/manual.hpp"

namespace skald::test {

// A line of the journal.
struct Attempt {
  std::string subscriber, type, flow;
  int n = 0;
  int attempt = 0;
  pid_t worker = 0;
};

struct Stored {
  std::string flow, id, cause, source, data;  // The data as JSON.
  std::uint32_t hops;
};

class Choreography {
 public:
  explicit Choreography(const std::string& url, redis::Durability durability = redis::Durability::fsync);
  Choreography(const Choreography&) = delete;
  Choreography& operator=(const Choreography&) = delete;
  ~Choreography();

  // `more` are flags, or settings such as "attempts=1".
  [[nodiscard]] Words worker(std::string_view links, const Words& more = {}) const;
  // Returns once the worker has registered `subscribers` of them.
  Process& start(const Words& command, std::size_t subscribers = 1);
  Process& add_worker(std::string_view links, const Words& more = {});
  [[nodiscard]] std::string log() const { return contents_of(folder / "log"); }

  // Runs `work` on a session, through any outage.
  template <typename Work>
  auto ask(Work work) {
    std::optional<std::invoke_result_t<Work, events::Session>> answer;
    const auto attempt = [&](const events::Session& session) -> Result<> {
      answer = work(session);
      return {};
    };
    Result<> last;
    if (!eventually([&] { return (last = visitor.write(attempt)).has_value(); })) {
      throw std::runtime_error{last.error().message};
    }
    return *std::move(answer);
  }

  void publish(std::string_view type, std::string_view flow, std::string_view json = "null");
  void publish_value(std::string_view type, std::string_view flow, const Payload& data);
  // To the flows "f0" and so on, with the data {n}.
  void publish_round(std::string_view type, int flows, int n, std::string_view more_json = {});

  [[nodiscard]] std::vector<Attempt> attempts(std::string_view subscriber = {}, std::string_view flow = {}) const;
  // What the logs hold.
  std::vector<Stored> stored(std::string_view type);
  [[nodiscard]] bool reaches(std::string_view type, std::size_t count);
  // Every subscriber has finished every event.
  [[nodiscard]] bool settles();
  // The partitions of `subscriber` are spread evenly over so many workers.
  [[nodiscard]] bool shared_by(std::string_view subscriber, std::size_t workers);
  std::vector<events::DeadLetter> dead();
  events::Trace trace(std::string_view flow);

  TemporaryFolder folder;
  std::string url;
  events::Bus bus;
  events::Visitor visitor{bus};

 private:
  std::list<Process> workers_;
};

// As the ACL user that the manual gives, so every test shows that to be enough.
inline constexpr std::string_view events_user = "events:secret";

struct OnOneRedis : Choreography {
  OnOneRedis() : OnOneRedis{std::make_unique<RedisServer>(Words{documented_user("events")})} {}

  std::unique_ptr<RedisServer> redis;

 private:
  explicit OnOneRedis(std::unique_ptr<RedisServer> server)
      : Choreography{server->url(events_user)}, redis{std::move(server)} {}
};

void stop(Process& worker);

}  // namespace skald::test
