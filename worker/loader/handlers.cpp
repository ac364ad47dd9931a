#include "worker/loader/handlers.hpp"

#include <algorithm>
#include <filesystem>

#include <dlfcn.h>

#include "common/limits.hpp"
#include "common/text.hpp"
#include "worker/plugin/bytes.hpp"
#include "worker/plugin/caught.hpp"

namespace skald::worker {
namespace {

// What skald_command::call points to.
struct Running {
  Call& call;
  bool answered = false;

  void answer(const skald_outcome& outcome) {
    if (!std::exchange(answered, true)) call.answer(outcome);
  }
  void fail(std::string_view message) { answer({SKALD_ERROR, {}, bytes_of(message)}); }
};

Running& running(const skald_command* command) { return *static_cast<Running*>(command->call); }

std::vector<std::string> texts_of(const skald_bytes* texts, std::size_t count) {
  std::vector<std::string> copies;
  for (const skald_bytes text : std::span{texts, count}) copies.emplace_back(view_of(text));
  return copies;
}

Result<const skald_plugin*> open(const std::string& file) {
  // Given a bare name, dlopen() would search the system's folders.
  const std::string path = file.contains('/') ? file : "./" + file;
  void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return refuse(Code::bad_request, "cannot be loaded as a shared library: {}", ::dlerror());
  const auto* plugin = static_cast<const skald_plugin*>(::dlsym(library, "skald_plugin_entry"));
  if (plugin == nullptr) {
    return refuse(Code::bad_request, "has no skald_plugin_entry; in C++, SKALD_PLUGIN defines it");
  }
  if (plugin->abi_version != SKALD_ABI_VERSION) {
    return refuse(Code::bad_request, "was built for ABI version {}, and this program has version {}; build it again",
                  plugin->abi_version, SKALD_ABI_VERSION);
  }
  if (plugin->host_size > sizeof(skald_host)) return refuse(Code::bad_request, "needs a later version of Skald");
  if (plugin->load == nullptr) return refuse(Code::bad_request, "has no load function");
  return plugin;
}

}  // namespace

const skald_host Handlers::functions{
    .handle =
        [](const skald_host* raw, const skald_handler* handler) {
          const auto& host = *static_cast<const Host*>(raw);
          host.owner->add(host, *handler);
        },
    .setting =
        [](const skald_host* raw, skald_bytes name, skald_bytes* text) {
          const auto& host = *static_cast<const Host*>(raw);
          return host.owner->read_setting(host, view_of(name), *text) ? 1 : 0;
        },
    .refuse =
        [](const skald_host* raw, skald_bytes reason) {
          static_cast<const Host*>(raw)->refusal = fmt::format("did not start: {}", view_of(reason));
        },
    .answer = [](const skald_command* command, const skald_outcome* outcome) { running(command).answer(*outcome); },
    .extend = [](const skald_command* command) { running(command).call.extend(); },
    .should_stop = [](const skald_command* command) { return running(command).call.should_stop() ? 1 : 0; },
    .answer_later =
        [](const skald_host* raw, skald_bytes token, const skald_outcome* outcome) {
          static_cast<const Host*>(raw)->owner->afterwards_.answer(view_of(token), *outcome);
        },
    .extend_later = [](const skald_host* raw,
                       skald_bytes token) { static_cast<const Host*>(raw)->owner->afterwards_.extend(view_of(token)); },
    .subscribe =
        [](const skald_host* raw, const skald_subscription* subscription) {
          const auto& host = *static_cast<const Host*>(raw);
          if (host.loading) host.owner->subscribe(host, *subscription);
        },
    .watch =
        [](const skald_host* raw, const skald_watch* watch) {
          const auto& host = *static_cast<const Host*>(raw);
          if (host.loading) host.owner->watch(*watch);
        },
};

Result<> Handlers::load(const std::string& file) {
  const std::string label = "the plugin " + quote(file);
  const auto plugin = open(file);
  if (!plugin) return refuse(Code::bad_request, "{} {}", label, plugin.error().message);
  const std::string name = std::filesystem::path{file}.filename();
  return load_with(label, name.substr(0, name.find('.')) + '.', (*plugin)->load);
}

Result<> Handlers::load_linked(const std::function<void(const skald_host*)>& load_them) {
  return load_with("this program", "", load_them);
}

Result<> Handlers::load_with(std::string label, std::string prefix,
                             const std::function<void(const skald_host*)>& load_them) {
  Host& host = hosts_.emplace_back(Host{functions, this, std::move(label), std::move(prefix)});
  try {
    load_them(&host);
  } catch (...) {
    host.refuse(&host, bytes_of(caught()));
  }
  host.loading = false;
  if (!host.refusal.empty()) return refuse(Code::bad_request, "{} {}", host.label, host.refusal);
  return {};
}

void Handlers::add(const Host& host, const skald_handler& handler) {
  if (!host.loading) return;
  const std::string name{view_of(handler.name)};
  registered_.insert(std::next(registered_.begin(), static_cast<std::ptrdiff_t>(step_handlers_++)),
                     {name, handler, &host});
  if (name.empty() || name.size() > limits::name_bytes || !is_utf8(name)) {
    host.refusal = fmt::format("names a handler {}; a name is 1 to {} bytes of UTF-8", quote(name), limits::name_bytes);
  } else if (handler.run == nullptr) {
    host.refusal = fmt::format("has no run function for the handler {}", quote(name));
  } else if (const auto [first, fresh] = registrars_.emplace(name, &host); !fresh) {
    host.refusal = fmt::format("registers the handler {}, which {} already has", quote(name), first->second->label);
  }
}

std::size_t Handlers::subscriber_named(skald_bytes name) {
  const auto found = std::ranges::find(declarations_, view_of(name), &events::Declaration::subscriber);
  const std::size_t place = found - declarations_.begin();
  if (place == declarations_.size()) declarations_.push_back({std::string{view_of(name)}});
  return place;
}

void Handlers::subscribe(const Host& host, const skald_subscription& subscription) {
  const std::string type{view_of(subscription.handler.name)};
  const std::size_t place = subscriber_named(subscription.subscriber);
  std::size_t index = step_handlers_;
  for (const auto& earlier : std::span{declarations_}.first(place + 1)) index += earlier.subscriptions.size();
  registered_.insert(std::next(registered_.begin(), static_cast<std::ptrdiff_t>(index)),
                     {type, subscription.handler, &host});

  events::Declaration& declaration = declarations_[place];
  declaration.subscriptions.push_back({type, texts_of(subscription.emits, subscription.emits_count),
                                       subscription.attempts, subscription.timeout_ms, subscription.backoff_ms,
                                       subscription.max_backoff_ms});
  declaration.from_oldest = declaration.from_oldest || subscription.from_oldest != 0;
  if (subscription.handler.run == nullptr) host.refusal = "has no run function for the event type " + quote(type);
}

void Handlers::watch(const skald_watch& watch) {
  const std::size_t place = subscriber_named(watch.subscriber);
  declarations_[place].watches.push_back({std::string{view_of(watch.first)},
                                          texts_of(watch.final_types, watch.final_count), watch.limit_ms,
                                          std::string{view_of(watch.timeout)}});
}

bool Handlers::read_setting(const Host& host, std::string_view name, skald_bytes& text) {
  const std::string full_name = host.prefix + std::string{name};
  if (host.loading) asked_for_.insert(full_name);
  const auto found = settings_.find(full_name);
  if (found != settings_.end()) text = bytes_of(found->second);
  return found != settings_.end();
}

Result<> Handlers::check() const {
  for (const auto& [name, text] : settings_) {
    if (asked_for_.contains(name)) continue;
    const std::vector<std::string_view> known{asked_for_.begin(), asked_for_.end()};
    return refuse(Code::bad_request, "no plugin reads the setting {}{}", quote(name), suggestion(name, known));
  }
  for (const events::Declaration& declaration : declarations_) {
    if (auto checked = events::check(declaration); !checked) return checked;
  }
  if (!registered_.empty() || !declarations_.empty()) return {};
  return refuse(Code::bad_request, "there is no handler; give a --plugin that registers one");
}

std::vector<std::string> Handlers::names() const {
  std::vector<std::string> all;
  all.reserve(step_handlers_);
  for (const Registered& handler : std::span{registered_}.first(step_handlers_)) all.push_back(handler.name);
  return all;
}

void Handlers::run(std::size_t index, skald_command command, Call& call) const {
  const Registered& handler = registered_.at(index);
  Running state{call};
  command.host = handler.host;
  command.call = &state;
  try {
    handler.raw.run(handler.raw.state, &command);
  } catch (...) {
    state.fail(caught());
  }
  state.fail("the handler returned without an answer");
}

void Handlers::destroy() {
  for (; !registered_.empty(); registered_.pop_back()) {
    const skald_handler& last = registered_.back().raw;
    if (last.destroy != nullptr) last.destroy(last.state);
  }
}

}  // namespace skald::worker
