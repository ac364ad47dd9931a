#include "orchestrator/scheduler/fields.hpp"

#include <cmath>

#include <fmt/format.h>

#include "common/limits.hpp"
#include "common/text.hpp"
#include "orchestrator/scheduler/requests.hpp"

namespace skald::scheduler {
namespace {

template <typename... Args>
Error bad_request(fmt::format_string<Args...> format, Args&&... args) {
  return refuse(Code::bad_request, format, std::forward<Args>(args)...).error();
}

}  // namespace

Fields::Fields(std::string_view& messages) {
  const auto read_field = [this](Value name, Value value) {
    const auto word = name.text();
    if (!word) return complain_of_key(name);
    const auto key = keys.find(*word);
    if (!key || value.is_nil()) return;
    const auto index = static_cast<std::size_t>(*key);
    if (given_[index]) complain_of_key(name);
    given_[index] = true;
    values_[index] = {value.bytes().data(), value.bytes().size()};
  };
  message_ = Value::take_visiting(messages, read_field).value();
  if (message_.type() != Type::map) complain(bad_request("a message must be a map, not {}", describe(message_.type())));
}

void Fields::complain(Error error) {
  if (!fault_) fault_ = std::move(error);
}

void Fields::complain_of_key(Value name) {
  complain(name.text() ? bad_request("the field '{}' is given twice", *name.text())
                       : bad_request("a message's keys must be text, not {}", describe(name.type())));
}

void Fields::complain_of_type(Key key, std::string_view wanted) {
  complain(bad_request("'{}' must be {}, but is {}", keys.of(key), wanted, describe((*this)[key].type())));
}

void Fields::complain_of_choice(Key key, std::string_view word, std::span<const std::string_view> choices) {
  const std::string nearest = suggestion(word, choices);
  complain(bad_request("unknown {} {}{}", keys.of(key), quote(word),
                       nearest.empty() ? fmt::format("; it must be one of {}", fmt::join(choices, ", ")) : nearest));
}

bool Fields::has(Key key, Need need, Type type) {
  const Type actual = (*this)[key].type();
  if (actual == type) return true;
  if (actual != Type::nil) complain_of_type(key, describe(type));
  if (need == Need::required) complain(bad_request("the field '{}' is missing", keys.of(key)));
  return false;
}

std::string_view Fields::text(Key key, Need need) { return has(key, need, Type::text) ? *(*this)[key].text() : ""; }

std::string_view Fields::name(Key key, Need need) {
  if (!has(key, need, Type::text)) return {};
  const std::string_view name = *(*this)[key].text();
  if (name.size() > limits::name_bytes) {
    complain({Code::too_large,
              fmt::format("'{}' is {} bytes; the limit is {}", keys.of(key), name.size(), limits::name_bytes)});
  } else if (name.empty() || !is_utf8(name)) {
    complain(bad_request("'{}' is {}", keys.of(key), name.empty() ? "empty" : "not UTF-8"));
  }
  return name;
}

std::optional<bool> Fields::flag(Key key) {
  return has(key, Need::optional, Type::boolean) ? (*this)[key].boolean() : std::nullopt;
}

std::optional<std::uint32_t> Fields::count(Key key) {
  if ((*this)[key].is_nil()) return std::nullopt;
  const auto number = (*this)[key].natural();
  if (!number) complain(bad_request("'{}' must be a whole number, 0 or more", keys.of(key)));
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(number.value_or(0), UINT32_MAX));
}

Value Fields::payload(Key key) {
  if ((*this)[key].is_nil()) return {};
  const Result<> checked = check_payload((*this)[key], keys.of(key));
  if (!checked) complain(checked.error());
  return checked ? (*this)[key] : Value{};
}

Value Fields::map_of_texts(Key key) {
  if (!has(key, Need::optional, Type::map)) return {};
  if (const std::size_t size = (*this)[key].bytes().size(); size > limits::meta_bytes) {
    complain(
        {Code::too_large, fmt::format("'{}' is {} bytes; the limit is {}", keys.of(key), size, limits::meta_bytes)});
    return {};
  }
  for (const Entry& entry : (*this)[key].entries()) {
    if (!entry.key.text() || !entry.value.text()) complain(bad_request("'{}' must map text to text", keys.of(key)));
  }
  return payload(key);
}

Value Fields::list_of_texts(Key key, Need need) {
  if (!has(key, need, Type::list)) return {};
  const Children<Value> texts = (*this)[key].elements();
  if (texts.size() > limits::batch_requests) {
    complain({Code::too_large,
              fmt::format("'{}' has {} entries; the limit is {}", keys.of(key), texts.size(), limits::batch_requests)});
    return {};
  }
  for (const Value text : texts) {
    if (!text.text()) complain(bad_request("'{}' must be a list of texts", keys.of(key)));
  }
  return (*this)[key];
}

Duration Fields::wait() {
  const Value wait = (*this)[Key::wait];
  if (wait.is_nil() || wait.boolean()) return wait.boolean() == true ? wait_for_ever : no_wait;
  const double milliseconds = wait.number().value_or(-1);
  if (!(milliseconds >= 0)) {
    complain(bad_request("'wait' must be true, false or a number of milliseconds"));
    return no_wait;
  }
  if (milliseconds > static_cast<double>(Duration{limits::duration}.count())) return wait_for_ever;
  return Duration{std::llround(milliseconds)};
}

}  // namespace skald::scheduler
