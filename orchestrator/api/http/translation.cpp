#include "orchestrator/api/http/translation.hpp"

#include "common/json.hpp"
#include "common/text.hpp"
#include "common/trace_parent.hpp"

namespace skald::api::http {
namespace {

// Unlike MapWriter, it holds as many entries as a body may.
class Gathering {
 public:
  template <typename T>
  void add(std::string_view key, const T& value) {
    Writer{entries_}.write(key);
    Writer{entries_}.write(value);
    ++count_;
  }
  void add(const Entry& entry) {
    entries_.append(entry.key.bytes()).append(entry.value.bytes());
    ++count_;
  }
  void write(Writer out) const {
    out.map(count_);
    out.buffer() += entries_;
  }

 private:
  std::string entries_;
  std::size_t count_ = 0;
};

bool holds_text(std::string_view name) {
  return name != "wait" && name != "history" && name != "troubled" && name != "limit" && name != "version";
}

// Msgpack for a parameter. One that should be a number or a truth, and is not, stays text, and is refused as that.
std::string typed(std::string_view name, std::string_view text) {
  if (!holds_text(name)) {
    if (Result<std::string> value = from_json(text, name)) return std::move(*value);
  }
  std::string value;
  Writer{value}.write(text);
  return value;
}

Result<std::string> fields_in(const Admitted& request, std::string_view body) {
  std::string fields;
  MapWriter writer{fields};
  if (request.route->op == "define" && split(request.head.content_type, ";").front().ends_with("yaml")) {
    writer.field("source", body);
  } else if (!body.empty()) {
    return requests_from_json(body, "the body");
  }
  return fields;
}

// The header's standard wants it in quotes, and most clients send it bare.
std::string_view unquoted(std::string_view key) {
  return key.size() >= 2 && key.starts_with('"') && key.ends_with('"') ? key.substr(1, key.size() - 2) : key;
}

// Nothing if `meta` is to stay as it is. A malformed `traceparent` is ignored, as its standard asks.
std::optional<std::string> meta_with_trace(Value meta, const Head& head) {
  const bool valid = read_traceparent(head.traceparent) && is_utf8(head.traceparent);
  if (!valid || meta.find("traceparent")) return std::nullopt;
  if (!meta.is_nil() && meta.type() != Type::map) return std::nullopt;
  Gathering entries;
  for (const Entry& entry : meta.entries()) entries.add(entry);
  entries.add("traceparent", head.traceparent);
  if (!head.tracestate.empty() && is_utf8(head.tracestate) && !meta.find("tracestate")) {
    entries.add("tracestate", head.tracestate);
  }
  std::string bytes;
  entries.write(Writer{bytes});
  return bytes;
}

}  // namespace

Result<std::string> translate(const Admitted& request, std::string_view body) {
  const Result<std::string> parsed = fields_in(request, body);
  if (!parsed) return pass_on(parsed);
  const Value fields = Value::trusted(*parsed);
  if (fields.type() != Type::map) return refuse(Code::bad_request, "the body must be a JSON object");

  const bool starts = request.route->op == "start";
  auto outside = request.parameters;
  outside.emplace_back("op", request.route->op);
  if (starts && !request.head.idempotency_key.empty())
    outside.emplace_back("id", unquoted(request.head.idempotency_key));

  Gathering message;
  for (const auto& [name, text] : outside) {
    if (text.empty() && holds_text(name)) continue;  // As a form sends a blank field.
    const std::string value = typed(name, text);
    if (fields[name].is_nil()) {
      message.add(name, Value::trusted(value));
    } else if (fields[name].bytes() != value) {
      return refuse(Code::bad_request, "the body's '{}' is not {}, as the URL or Idempotency-Key has it", name,
                    quote(text));
    }
  }
  const auto meta = starts ? meta_with_trace(fields["meta"], request.head) : std::nullopt;
  if (meta) message.add("meta", Value::trusted(*meta));
  for (const Entry& entry : fields.entries()) {
    if (!meta || entry.key.text() != "meta") message.add(entry);
  }
  std::string requests;
  Writer{requests}.list(1);
  message.write(Writer{requests});
  return requests;
}

}  // namespace skald::api::http
