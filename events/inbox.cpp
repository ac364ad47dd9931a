#include "events/inbox.hpp"

#include <charconv>

#include "common/json.hpp"
#include "common/text.hpp"
#include "events/dead_letters.hpp"
#include "events/tail.hpp"

namespace skald::events {
namespace {

enum class Field : std::uint8_t { type, flow, data, msgpack, id, cause, hops, source, meta, format };
constexpr auto inbox_fields =
    names<Field>("type", "flow", "data", "msgpack", "id", "cause", "hops", "source", "meta", "format");

class Submission {
 public:
  static Result<Submission> read(redis::Element entry) {
    Submission submission;
    for (std::size_t index = 0; index < entry.size(); index += 2) {
      const std::string_view name = entry[index].text();
      const auto field = inbox_fields.find(name);
      if (!field) {
        return refuse(Code::bad_request, "the field {} is unknown{}", quote(name),
                      suggestion(name, inbox_fields.words));
      }
      if (std::exchange(submission.given_.at(static_cast<std::size_t>(*field)), entry[index + 1].text())) {
        return refuse(Code::bad_request, "the field {} is repeated", quote(name));
      }
    }
    return submission;
  }

  // The entry's id stands in for a missing one.
  Result<> add_to(Transaction& transaction, std::string_view entry_id) const {
    if (!text(Field::format).empty() && text(Field::format) != known_format) {
      return refuse(Code::bad_request, "the format is {}; this release reads {}", quote(text(Field::format)),
                    known_format);
    }
    const auto data = read_data();
    const auto meta = read_json(Field::meta);
    const auto hops = read_hops();
    if (!data || !meta) return pass_on(data ? meta : data);
    if (!hops) return pass_on(hops);
    const Event event{.type = text(Field::type),
                      .flow = text(Field::flow),
                      .id = text(Field::id).empty() ? entry_id : text(Field::id),
                      .cause = text(Field::cause),
                      .hops = *hops,
                      .source = text(Field::source),
                      .meta = Value::trusted(*meta),
                      .data = Value::trusted(*data)};
    return check(event).transform([&] { transaction.append({.event = event}); });
  }

 private:
  [[nodiscard]] std::string_view text(Field field) const {
    return given_.at(static_cast<std::size_t>(field)).value_or("");
  }

  [[nodiscard]] Result<std::string> read_json(Field field) const {
    return text(field).empty() ? std::string{Value{}.bytes()} : from_json(text(field), inbox_fields.of(field));
  }

  [[nodiscard]] Result<std::string> read_data() const {
    if (text(Field::msgpack).empty()) return read_json(Field::data);
    if (!text(Field::data).empty()) return refuse(Code::bad_request, "the entry has both 'data' and 'msgpack'");
    const auto data = Value::parse(text(Field::msgpack));
    if (!data) return refuse(Code::bad_request, "the field 'msgpack' is {}", data.error().message);
    return std::string{data->bytes()};
  }

  [[nodiscard]] Result<std::uint32_t> read_hops() const {
    const std::string_view digits = text(Field::hops);
    std::uint32_t hops = 0;
    const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), hops);
    if (digits.empty() || (problem == std::errc{} && end == digits.end())) return hops;
    return refuse(Code::bad_request, "the field 'hops' is {}; it must be a count", quote(digits));
  }

  std::array<std::optional<std::string_view>, inbox_fields.words.size()> given_;
};

}  // namespace

bool admit(const Session& session) {
  constexpr std::size_t most_entries = 2'048;
  constexpr std::size_t most_bytes = 4 * limits::mib;
  const Keys& keys = session.keys;
  Transaction transaction{keys};
  std::size_t entries = 0, bytes = 0;
  EntryId last;
  const auto has_room = [&] { return entries < most_entries && bytes < most_bytes; };
  scan(session, keys.inbox, {}, {}, [&](EntryId id, redis::Element entry) {
    // Whoever deletes the first has the batch.
    if (entries++ == 0) transaction.expect("1", "XDEL", keys.inbox, id.text());
    const auto added = Submission::read(entry).and_then(
        [&](const Submission& submission) { return submission.add_to(transaction, id.text()); });
    if (!added) post_dead_letter(transaction, keys, dead_letter(entry, added.error().message));
    bytes += bytes_in(entry);
    last = id;
    return has_room();
  });
  if (entries == 0) return true;
  transaction.call("XTRIM", keys.inbox, "MINID", last.next().text());
  return transaction.commit(session) && has_room();
}

}  // namespace skald::events
