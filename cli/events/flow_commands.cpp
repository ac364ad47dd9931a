// The network of subscribers, and the flows that pass through it.
#include "cli/events/events.hpp"
#include "cli/events/pages.hpp"
#include "cli/words.hpp"
#include "common/random.hpp"
#include "events/publisher.hpp"

namespace skald::cli {
namespace {

using events::Session;

class DrawNetwork final : public EventsCommand {
  void declare(Flags& flags) override {
    flags.choice("--format FORMAT", format_, Picture::formats, "The language to write");
  }

  Result<> run(events::Visitor& bus, Context& context) override {
    const auto found =
        bus.read([](const Session& session) { return Result<events::Network>{events::Network::read(session)}; });
    return found.transform([&](const events::Network& network) {
      const std::string graph = picture_of(network).in(format_);
      const std::string report = events::report(network);
      context.output.page(graph,
                          fields("nodes", Data{report}["nodes"], "edges", Data{report}["edges"], "graph", graph));
    });
  }

  Picture::Format format_ = Picture::Format::mermaid;
};

class ListSubscribers final : public EventsCommand {
  Result<> run(events::Visitor& bus, Context& context) override {
    using Standings = Result<std::vector<events::Standing>>;
    return show(bus.read([](const Session& session) { return Standings{events::standings(session)}; }), context.output,
                subscribers_page);
  }
};

class RetireSubscriber final : public EventsCommand {
  void declare(Flags& flags) override {
    flags.text("SUBSCRIBER", subscriber_, "One whose workers have stopped");
    flags.boolean("--drop-unhandled", drop_, "Even if it has events that it has not handled");
  }

  Result<> run(events::Visitor& bus, Context& context) override {
    return bus.write([this](const Session& session) { return retire(session); }).transform([&] {
      context.output.say(fmt::format("Retired {}.", subscriber_), fields("retired", subscriber_));
    });
  }

  [[nodiscard]] Result<> retire(const Session& session) const {
    for (const events::Standing& each : events::standings(session)) {
      if (drop_ || each.subscriber != subscriber_ || each.workers > 0 || (each.waiting == 0 && each.lag_ms == 0))
        continue;
      return refuse(Code::conflict, "{} may have events that it has not handled; add --drop-unhandled to give them up",
                    subscriber_);
    }
    return events::retire_with_link(session, subscriber_);
  }

  std::string subscriber_;
  bool drop_ = false;
};

class PublishEvent final : public EventsCommand {
  void declare(Flags& flags) override {
    flags.text("TYPE", type_, "The event's type");
    flags.text("FLOW", flow_, "What it is about, such as an order's id");
    data_.declare(flags, "--data", "Its data");
    flags.custom("--id ID", filled(id_), "Barriers take an event with the same type, flow and id for a repeat",
                 "random");
    flags.texts("--meta NAME=TEXT", meta_, "Passes on to every event that this one causes");
  }

  Result<> run(events::Visitor& bus, Context& context) override {
    if (id_.empty()) id_ = random_id();
    const Payload meta = meta_.empty() ? Payload{} : Payload{read_meta(meta_)};
    const auto data = data_.read();
    if (!data) return pass_on(data);
    const events::Event event{
        type_, flow_, id_, {}, 0, "cli", Value::trusted(meta.bytes()), Value::trusted(data->bytes())};
    std::set<std::string> subscribers;
    bool sent = false;
    Result<> published = bus.write([&](const Session& session) {
      for (const events::Version& version : events::Registry::read(session).versions) {
        if (version.declaration.find(type_) != nullptr) subscribers.insert(version.declaration.subscriber);
      }
      sent = true;
      return events::publish(session, {&event, 1});
    });
    if (!published && sent && published.error().code == Code::unavailable) {
      published.error().message += "; it may have been published, so send it again with --id " + shell_word(id_);
    }
    return published.transform([&] {
      context.output.say(fmt::format("Published {} in {} with the id {}, for {}.", type_, flow_, id_,
                                     counted(subscribers.size(), "subscriber")),
                         fields("type", type_, "flow", flow_, "id", id_, "subscribers", subscribers));
    });
  }

  std::string type_, flow_, id_;
  JsonFlag data_;
  std::vector<std::string> meta_;
};

class TraceFlow final : public EventsCommand {
  void declare(Flags& flags) override {
    flags.text("FLOW", flow_, "The flow's id");
    flags.boolean("--data", with_data_, "Show each event's data too");
  }

  Result<> run(events::Visitor& bus, Context& context) override {
    return show(bus.read([this](const Session& session) { return events::Story::read(session, flow_); }),
                context.output, [this](const events::Story& story) { return story_page(story, with_data_); });
  }

  std::string flow_;
  bool with_data_ = false;
};

class ListStalled final : public EventsCommand {
  void declare(Flags& flags) override {
    flags.number("--limit N", limit_, 1, limits::page_events, "At most so many");
    flags.number("--skip N", skipped_, 0, UINT32_MAX, "Leave out the latest so many");
  }

  Result<> run(events::Visitor& bus, Context& context) override {
    const auto page = bus.read([this](const Session& session) {
      return Result<events::StalledFlows>{events::stalled_flows(session, limit_, skipped_)};
    });
    return show(page, context.output, [this](const auto& flows) { return stalled_page(flows, skipped_); });
  }

  std::size_t limit_ = 100;
  std::size_t skipped_ = 0;
};

class DismissFlow final : public EventsCommand {
  void declare(Flags& flags) override { flags.text("FLOW", flow_, "A stalled flow's id"); }

  Result<> run(events::Visitor& bus, Context& context) override {
    return bus.write([this](const Session& session) { return events::dismiss_flow(session, flow_); }).transform([&] {
      context.output.say(fmt::format("Dismissed {}.", flow_), fields("dismissed", flow_));
    });
  }

  std::string flow_;
};

}  // namespace

std::vector<EventsListing> flow_commands() {
  return {{"graph", "Draw which events lead to which", std::make_shared<DrawNetwork>()},
          {"subscribers", "List subscribers, with their workers and lag", std::make_shared<ListSubscribers>()},
          {"retire", "Forget a subscriber, so that its events can be trimmed", std::make_shared<RetireSubscriber>()},
          {"publish", "Publish an event", std::make_shared<PublishEvent>()},
          {"trace", "Show one flow's timeline across subscribers", std::make_shared<TraceFlow>()},
          {"stalled", "List flows that have not ended in their time", std::make_shared<ListStalled>()},
          {"dismiss", "Take a flow off that list", std::make_shared<DismissFlow>()}};
}

}  // namespace skald::cli
