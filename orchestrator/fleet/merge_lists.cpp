// `list` over several partitions. Each is asked for a little more than its share of the page, and again if that was too
// little. The cursor holds how far each has been read.
#include <algorithm>
#include <array>

#include "common/limits.hpp"
#include "orchestrator/fleet/gather.hpp"

namespace skald::fleet {
namespace {

constexpr char cursor_separator = '_';
constexpr std::string_view exhausted = "z";

// What we have of one partition's rows, being read from the top.
class Page {
 public:
  explicit Page(std::string_view cursor) : cursor_{cursor}, after_all_{cursor} {}

  void fill(Value reply) {
    reply_ = std::make_unique<const std::string>(reply.bytes());
    const Value kept = Value::trusted(*reply_);
    rows_ = kept["sagas"].elements().begin();
    cursors_ = kept["cursors"].elements().begin();
    after_all_ = kept["cursor"].text().value_or(exhausted);
    abridged_ = kept["abridged"].boolean() == true;
    note_place();
  }

  [[nodiscard]] std::string_view cursor() const { return cursor_; }
  [[nodiscard]] bool unread() const { return cursor_ != exhausted; }
  [[nodiscard]] bool abridged() const { return abridged_; }
  // Its next row, which we have not been given, might come before the other pages' rows.
  [[nodiscard]] bool in_the_dark() const { return rows_.empty() && unread(); }
  [[nodiscard]] bool comes_before(const Page& other) const {
    return !rows_.empty() && (other.rows_.empty() || rank_ > other.rank_);
  }

  Value take() {
    const Value row = *rows_;
    ++rows_;
    ++cursors_;
    note_place();
    return row;
  }

 private:
  void note_place() {
    cursor_ = rows_.empty() ? after_all_ : (*cursors_).text().value_or("");
    if (rows_.empty()) return;
    const Value row = *rows_;
    const bool finished = is_final(saga::states.find(row["state"].text().value_or("")).value_or(saga::State::running));
    rank_ = {!finished, row[finished ? "updated_at" : "started_at"].integer().value_or(0)};
  }

  std::unique_ptr<const std::string> reply_;
  Children<Value> rows_;
  Children<Value> cursors_;
  std::string_view cursor_;
  std::string_view after_all_;
  std::pair<bool, std::int64_t> rank_;
  bool abridged_ = false;
};

std::vector<Page> pages_at(std::string_view cursors) {
  std::vector<Page> pages;
  for (std::size_t begin = 0; begin <= cursors.size() && pages.size() <= limits::partitions;) {
    const std::size_t end = std::min(cursors.find(cursor_separator, begin), cursors.size());
    pages.emplace_back(cursors.substr(begin, end - begin));
    begin = end + 1;
  }
  return pages;
}

class Listing final : public scheduler::Intermediary, public std::enable_shared_from_this<Listing> {
 public:
  Listing(Request&& request, std::vector<Page> pages, std::deque<Request>& errands)
      : Intermediary{request.caller.peer()},
        request_{std::move(request)},
        pages_{std::move(pages)},
        errands_{errands} {}
  Listing(const Listing&) = delete;
  Listing& operator=(const Listing&) = delete;
  ~Listing() override { charge_replies(-held_bytes_); }

  // Begins a round, or answers if no more is needed.
  void go_on() {
    if (full() || unread() == 0) return reply();
    std::vector<Partition> in_the_dark;
    for (std::size_t index = 0; index < pages_.size(); ++index) {
      if (pages_[index].in_the_dark()) in_the_dark.push_back(static_cast<Partition>(index));
    }
    if (in_the_dark.empty()) return ask({static_cast<Partition>(next() - pages_.begin())}, Rows::whole);
    searched_enough_ ? reply() : ask(in_the_dark, Rows::may_be_abridged);
  }

  // A round has ended.
  void send(Value verdict, std::uint32_t /*slot*/) override {
    scheduler::is_ok(verdict) ? go_on() : request_.caller.relay(verdict);
  }
  // What it holds itself must not stop it from finishing.
  [[nodiscard]] bool congested() const override { return held_bytes_ == 0 && behind().congested(); }

 private:
  enum class Rows : bool { whole, may_be_abridged };

  [[nodiscard]] const scheduler::op::List& query() const { return std::get<scheduler::op::List>(request_.operation); }
  [[nodiscard]] std::size_t unread() const { return std::ranges::count_if(pages_, &Page::unread); }
  [[nodiscard]] bool full() const { return rows_.count() == query().limit || rows_.size() > limits::page_bytes; }
  std::vector<Page>::iterator next() { return std::ranges::min_element(pages_, &Page::comes_before); }

  void ask(const std::vector<Partition>& partitions, Rows rows) {
    const std::size_t missing = query().limit - rows_.count();
    const std::size_t sharers = std::max<std::size_t>(unread() / 2, 1);
    share_ = std::min(missing, std::max(missing / sharers + 2, 2 * share_));
    const auto merge_in = [this, partitions](std::span<const Value> replies, MapWriter&) {
      merge(partitions, replies);
    };
    std::vector<Caller> callers = split({shared_from_this(), 0, {}}, partitions.size(), merge_in);
    for (auto caller = callers.begin(); const Partition partition : partitions) {
      errands_.push_back(own_request(request_from(pages_[partition].cursor(), limits::page_bytes / sharers, rows),
                                     std::move(*caller++), partition));
    }
  }

  [[nodiscard]] std::string request_from(std::string_view cursor, std::size_t bytes, Rows rows) const {
    std::string message;
    MapWriter fields{message};
    fields.field("op", "list").field("cursor", cursor).field("limit", share_).field("share_of_bytes", bytes);
    fields.field("abridge", rows == Rows::may_be_abridged);
    for (const Entry& entry : request_.message.entries()) {
      constexpr std::array<std::string_view, 5> filters{"saga", "state", "troubled", "group", "search"};
      const std::string_view key = entry.key.text().value_or("");
      if (!entry.value.is_nil() && std::ranges::contains(filters, key)) fields.field(key, entry.value);
    }
    return message;
  }

  void merge(const std::vector<Partition>& partitions, std::span<const Value> replies) {
    for (auto partition = partitions.begin(); const Value reply : replies) {
      const bool cut_short = reply["sagas"].elements().size() < share_ && !reply["cursor"].is_nil();
      searched_enough_ = searched_enough_ || (cut_short && !query().search.empty());
      pages_[*partition++].fill(reply);
      held_bytes_ += std::ssize(reply.bytes());
      charge_replies(std::ssize(reply.bytes()));
    }
    while (!full() && unread() > 0 && std::ranges::none_of(pages_, &Page::in_the_dark) && !next()->abridged()) {
      rows_.next().write(next()->take());
    }
  }

  void reply() {
    std::string reply;
    MapWriter fields = request_.caller.begin_reply(reply);
    fields.field("sagas", rows_.list());
    std::string cursors;
    for (const Page& page : pages_) cursors.append(page.cursor()).push_back(cursor_separator);
    cursors.pop_back();
    if (unread() > 0) fields.field("cursor", cursors);
    request_.caller.send(Value::trusted(reply));
  }

  Request request_;
  std::vector<Page> pages_;  // By partition.
  std::deque<Request>& errands_;
  ListWriter rows_;
  std::size_t share_ = 0;  // The rows that each partition is asked for.
  std::ptrdiff_t held_bytes_ = 0;
  bool searched_enough_ = false;  // A partition has ended its page early, and so may we.
};

// Its one row says only where it ranks.
std::string abridged(Value reply) {
  const Value row = *reply["sagas"].elements().begin();
  std::string brief;
  MapWriter fields{brief};
  fields.field("ok", true).field("abridged", true).field("cursor", reply["cursor"]).field("cursors", reply["cursors"]);
  Writer rows = fields.key("sagas");
  rows.list(1);
  MapWriter ranking{rows};
  for (const std::string_view key : {"state", "started_at", "updated_at"}) ranking.field(key, row[key]);
  return brief;
}

}  // namespace

void list_across(Partition count, Request&& request, std::deque<Request>& errands) {
  const std::string_view cursor = std::get<scheduler::op::List>(request.operation).cursor;
  std::vector<Page> pages = pages_at(cursor);
  while (cursor.empty() && pages.size() < count) pages.emplace_back(cursor);
  if (pages.size() != count) return request.caller.refuse({Code::bad_request, "'cursor' is not one that `list` gave"});
  std::make_shared<Listing>(std::move(request), std::move(pages), errands)->go_on();
}

// A partition gives at least one row, however large. Such rows of all partitions would be far more than a page, and
// more than a link to another orchestrator may hold.
Request within_its_share(Request&& part) {
  const std::optional<std::size_t> share = part.message["share_of_bytes"].natural();
  if (!share || part.message["abridge"].boolean() != true) return std::move(part);
  const auto listing = std::make_shared<Caller>(std::move(part.caller));
  return part.on_behalf_of(scheduler::calling_back([listing, most = *share](Value reply) {
    const Children<Value> rows = reply["sagas"].elements();
    const bool too_large = rows.size() == 1 && (*rows.begin()).bytes().size() > most;
    listing->relay(too_large ? Value::trusted(abridged(reply)) : reply);
  }));
}

}  // namespace skald::fleet
