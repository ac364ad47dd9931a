// Every test runs on the store in memory, which the simulator trusts, and on Redis.
#include <csignal>
#include <random>

#include <catch2/catch.hpp>

#include "common/limits.hpp"
#include "orchestrator/saga/records.hpp"
#include "orchestrator/scheduler/log_entry.hpp"
#include "orchestrator/store/fence.hpp"
#include "orchestrator/store/private_redis.hpp"
#include "tests/store/subjects.hpp"
#include "tests/support/surroundings.hpp"

namespace skald::test {
namespace {

using namespace scheduler;
using Serials = std::vector<Serial>;
using Texts = std::vector<std::string>;

const Shelf orders{"order", saga::State::completed};
const Shelf undone_orders{"order", saga::State::compensated};
const Shelf trips{"trip", saga::State::completed};
const std::vector<Shelf> all_shelves{orders, undone_orders, trips};

std::string id_of(Serial serial) { return fmt::format("id-{}", serial); }

// A store may read the first record, and nothing after it.
std::string journal_of(Serial serial, std::string_view id, std::size_t size = 0) {
  Draft opening;
  saga::encode(opening, {}, saga::record::Started{.serial = serial, .id = id});
  return std::string{opening.view()}.append(size, '\0');
}

// Plays the scheduler's part: it fills batches, and reads to the end.
class Owner {
 public:
  explicit Owner(std::unique_ptr<Subject> subject) : store{std::move(subject)}, first{take_over()} {}

  Recovered take_over() {
    batches_made_ = 0;
    return store->take_over();
  }

  Owner& log(Serial serial, Change change, std::string_view records = {}) {
    append_change(next.log, serial, change, records);
    next_serial_ = std::max(next_serial_, serial + 1);
    return *this;
  }
  Owner& archive(const Shelf& shelf, Archived saga) {
    log(saga.serial, Change::archived).next.archived[shelf].push_back(std::move(saga));
    return *this;
  }
  Owner& archive(const Shelf& shelf, Serial serial, std::size_t size = 0, bool again = false) {
    return archive(shelf, {serial, id_of(serial), journal_of(serial, id_of(serial), size), again});
  }

  // The batch is `age` old.
  Owner& seal(Duration age = {}) {
    next.number = ++batches_made_;
    next.time = wall_clock() - age;
    next.log_end = log_end += next.log.size();
    next.log_needed_from = log_needed_from;
    next.next_serial = next_serial_;
    sealed_.push_back(std::exchange(next, {}));
    return *this;
  }
  Position commit(Duration age = {}) {
    seal(age).store->commit(std::exchange(sealed_, {}));
    return log_end;
  }

  Texts fetch(Texts ids) {
    Texts journals;
    while (journals.size() < ids.size()) {
      Texts more = store->fetch({ids.begin() + std::ssize(journals), ids.end()}).journals;
      REQUIRE(!more.empty());
      std::ranges::move(more, std::back_inserter(journals));
    }
    return journals;
  }
  std::string fetch(Serial serial) { return fetch(Texts{id_of(serial)}).at(0); }

  std::vector<Browsed::Row> rows(Browse browse) {
    std::vector<Browsed::Row> rows;
    for (std::optional<Mark> from = browse.from; from;) {
      browse.from = *from;
      Browsed page = store->browse(browse);
      REQUIRE(page.rows.size() <= browse.limit);
      std::ranges::move(page.rows, std::back_inserter(rows));
      from = page.resume_from;
    }
    return rows;
  }
  Serials serials(const Browse& browse) {
    Serials found;
    for (const Browsed::Row& row : rows(browse)) found.push_back(row.mark.serial);
    return found;
  }
  Serials newest_first(const std::vector<Shelf>& shelves = all_shelves, std::size_t limit = 100) {
    return serials({.shelves = shelves, .from = Mark::after(log_end), .limit = limit});
  }

 private:
  std::uint64_t batches_made_ = 0;
  Serial next_serial_ = 1;
  std::vector<Batch> sealed_;

 public:
  std::unique_ptr<Subject> store;
  Recovered first;
  Batch next;
  Position log_end = 0;
  Position log_needed_from = 0;
};

struct Memory : Owner {
  Memory() : Owner{in_memory()} {}
};
struct Redis : Owner {
  Redis() : Owner{in_redis()} {}
};

std::map<Serial, std::string> journals_in(const Recovered& recovered) {
  std::map<Serial, std::string> journals;
  for (const auto& [serial, saga] : recovered.sagas) journals[serial] = saga.journal;
  return journals;
}

using Journals = std::map<Serial, std::string>;

void check_takeovers(Owner&& owner) {
  CHECK((owner.first.epoch == 1 && owner.first.log_end == 0 && owner.first.next_serial == 0));
  CHECK((owner.first.sagas.empty() && owner.first.definitions.empty()));
  CHECK(owner.newest_first().empty());
  const Recovered second = owner.take_over();
  CHECK((second.epoch == 2 && second.origin != owner.first.origin));
}

void check_recovery(Owner&& owner) {
  owner.next.definitions = {{"a:b", 1, "first"}, {"a:b", 2, "second"}};
  owner.commit();  // It has no log.
  const Position second = owner.log(1, Change::whole, "a").log(2, Change::whole, "b").commit();
  owner.log(3, Change::whole, std::string_view{"\0\xff", 2}).log(1, Change::more, "a").archive(orders, 2).commit();

  Recovered recovered = owner.take_over();
  CHECK(journals_in(recovered) == Journals{{1, "aa"}, {3, {"\0\xff", 2}}});
  CHECK((recovered.sagas[1].logged_at == 0 && recovered.sagas[3].logged_at == second));
  CHECK((recovered.log_end == owner.log_end && recovered.next_serial == 4));
  std::ranges::sort(recovered.definitions, {}, &StoredDefinition::version);
  REQUIRE(recovered.definitions.size() == 2);
  CHECK((recovered.definitions[1].name == "a:b" && recovered.definitions[1].source == "second"));

  owner.log(3, Change::more, "c").log(1, Change::whole, "compacted").commit();
  CHECK(journals_in(owner.take_over()) == Journals{{1, "compacted"},
                                                   {3,
                                                    {"\0\xff"
                                                     "c",
                                                     3}}});
}

void check_merged_commits(Owner&& owner) {
  Serials archived;
  std::string journal;
  owner.log(1, Change::whole);
  for (Serial serial = 2; serial < 200; ++serial) {
    journal += std::to_string(serial);
    owner.log(1, Change::more, std::to_string(serial)).archive(all_shelves[serial % 3], serial).seal();
    archived.insert(archived.begin(), serial);
  }
  // Reopened, and archived again, before its first archiving need have been committed.
  owner.log(199, Change::reopened, "back").seal().archive(all_shelves[199 % 3], 199, 9, true).commit();
  CHECK(owner.newest_first(all_shelves, 7) == archived);
  CHECK(owner.fetch(199) == journal_of(199, id_of(199), 9));
  CHECK(journals_in(owner.take_over()) == Journals{{1, journal}});
}

void check_trimming(Owner&& owner) {
  const Position second = owner.log(1, Change::whole, "a").commit();
  const Position third = owner.log(2, Change::whole, "b").log(1, Change::more, "a").commit();

  owner.log_needed_from = second - 1;
  owner.log(3, Change::whole, "c").commit();
  CHECK(journals_in(owner.take_over()) == Journals{{1, "aa"}, {2, "b"}, {3, "c"}});
  owner.log_needed_from = second;
  owner.log(2, Change::more, "b").commit();
  CHECK(journals_in(owner.take_over()) == Journals{{2, "bb"}, {3, "c"}});
  owner.log_needed_from = third;
  owner.log(2, Change::whole, "checkpoint").commit();
  CHECK(journals_in(owner.take_over()) == Journals{{2, "checkpoint"}, {3, "c"}});

  owner.archive(orders, 2).archive(orders, 3);
  owner.log_needed_from = owner.log_end + owner.next.log.size();
  owner.commit();
  const Recovered emptied = owner.take_over();
  CHECK((emptied.sagas.empty() && emptied.log_end == owner.log_end && emptied.next_serial == 4));
}

void check_fetching(Owner&& owner) {
  // Together, the bulky ones are more than Redis hands over at once.
  const std::vector<std::size_t> sizes{0, 3 * limits::mib, 100, 20'000, 4 * limits::mib, 3 * limits::mib, 1, 0};
  Texts ids{"absent"}, journals{""};
  for (Serial serial = 1; const std::size_t size : sizes) {
    ids.push_back(id_of(serial));
    journals.push_back(journal_of(serial, ids.back(), size));
    owner.archive(orders, serial++, size);
  }
  owner.log(20, Change::whole, "unfinished").commit();
  CHECK((owner.fetch(ids) == journals));
  CHECK(owner.fetch(20).empty());
  CHECK(owner.store->fetch({"absent"}).room > 0);

  Texts browsed{""};
  for (Browsed::Row& row : owner.rows({.shelves = {orders}, .up_to = owner.log_end, .limit = 100})) {
    browsed.push_back(std::move(row.journal));
  }
  CHECK((browsed == journals));
}

void check_browsing(Owner&& owner) {
  const Position first = owner.archive(orders, 5).archive(trips, 2).archive(orders, 1).commit();
  const Position second = owner.archive(undone_orders, 3).commit();
  const Position third = owner.archive(trips, 6).archive(orders, 4).commit();
  for (const std::size_t limit : {1, 2, 100}) {
    CHECK(owner.newest_first(all_shelves, limit) == Serials{6, 4, 3, 5, 2, 1});
    CHECK(owner.newest_first({orders, undone_orders}, limit) == Serials{4, 3, 5, 1});
    CHECK(owner.newest_first({{"unknown", saga::State::completed}}, limit).empty());
    const auto serials = [&](Mark from, std::optional<Position> up_to, Serial below = 100) {
      return owner.serials(
          {.shelves = all_shelves, .from = from, .up_to = up_to, .serials_below = below, .limit = limit});
    };
    CHECK(serials({first, 5}, {}) == Serials{2, 1});
    CHECK(serials({}, third) == Serials{1, 2, 5, 3, 4, 6});
    CHECK(serials({first, 1}, second) == Serials{2, 5, 3});
    CHECK(serials(Mark::after(first), third, 5) == Serials{3, 4});
  }
}

void check_reopening(Owner&& owner) {
  constexpr std::size_t bulky = 50'000;
  owner.archive(undone_orders, 1, bulky).archive(undone_orders, 2).commit();
  owner.archive(undone_orders, 3).log(1, Change::reopened, "back").commit();
  CHECK(owner.take_over().sagas.at(1).archived_before);

  owner.archive(undone_orders, 1, 7, true).commit();
  CHECK(owner.fetch(1) == journal_of(1, id_of(1), 7));
  CHECK(owner.newest_first(all_shelves, 1) == Serials{1, 3, 2});
  owner.archive(undone_orders, 2, bulky, true).commit();
  CHECK((owner.fetch(2) == journal_of(2, id_of(2), bulky)));
  CHECK(owner.newest_first() == Serials{2, 1, 3});
  CHECK(owner.take_over().sagas.empty());
}

void check_retention(Owner&& owner) {
  const Duration overdue = 2 * retention;
  owner.archive(orders, 1).archive(trips, 2, 50'000).archive(orders, 3).log(4, Change::whole, "old").commit(overdue);
  owner.archive(orders, 3, 1, true).archive(orders, 5).commit(retention / 2);
  REQUIRE(eventually([&] { return owner.fetch(1).empty() && owner.fetch(2).empty(); }));
  CHECK(owner.newest_first() == Serials{5, 3});
  CHECK(owner.fetch(3) == journal_of(3, id_of(3), 1));  // Its retention began again.

  owner.archive(orders, {6, id_of(2), journal_of(6, id_of(2))}).commit();
  CHECK(owner.fetch(2) == journal_of(6, id_of(2)));
  CHECK(owner.newest_first() == Serials{6, 5, 3});
  CHECK(journals_in(owner.take_over()) == Journals{{4, "old"}});
}

// There are enough for a filter to fill up, and for the next to be made while more come.
void check_known_ids(Owner&& owner) {
  Serial next = 1;
  const auto archive = [&](std::size_t count) {
    for (const Serial end = next + count; next < end; ++next) owner.archive(all_shelves[next % 3], next);
    owner.commit();
    for (Serial serial = next - 1; serial > 0; serial -= std::min<Serial>(serial, 1 + (next - serial) / 50)) {
      if (!owner.store->may_hold(id_of(serial))) FAIL(id_of(serial) << " is taken for a new id");
    }
  };
  const auto knows_new_ids = [&] {
    int mistaken = 0;
    for (int count = 0; count < 1000; ++count) mistaken += owner.store->may_hold(fmt::format("new-{}", count)) ? 1 : 0;
    return mistaken < 20;
  };
  owner.next.definitions = {{"order", 1, "a"}, {"trip", 1, "b"}};
  while (next < 140'000) archive(7'000);
  for (int commits = 0; commits < 100; ++commits) archive(3);
  CHECK(knows_new_ids());

  owner.take_over();
  for (int commits = 0; commits < 1000 && !knows_new_ids(); ++commits) archive(3);
  CHECK(knows_new_ids());
  while (--next > 0 && owner.store->may_hold(id_of(next))) continue;
  CHECK(next == 0);
}

}  // namespace

TEMPLATE_TEST_CASE("a store keeps its promises", "", Memory, Redis) {
  SECTION("each takeover begins an epoch") { check_takeovers(TestType{}); }
  SECTION("a new owner recovers what was committed") { check_recovery(TestType{}); }
  SECTION("batches that share a commit lose nothing") { check_merged_commits(TestType{}); }
  SECTION("the log is trimmed as far as it is needless, and no further") { check_trimming(TestType{}); }
  SECTION("journals of any size are fetched, a part at a time if need be") { check_fetching(TestType{}); }
  SECTION("shelves are browsed as one, in both directions") { check_browsing(TestType{}); }
  SECTION("new ids are told from archived ones without a fetch") { check_known_ids(TestType{}); }
  SECTION("a reopened saga is in the archive once") { check_reopening(TestType{}); }
  SECTION("finished sagas expire and free their ids; unfinished ones do not") { check_retention(TestType{}); }
}

TEST_CASE("an owner that has been replaced reads nothing that its successor may have stored") {
  Owner owner{in_redis()};
  owner.archive(orders, 1).commit();
  owner.store->usurp();
  SECTION("by id") { CHECK_THROWS_AS(owner.fetch(1), store::Deposed); }
  SECTION("by shelf") { CHECK_THROWS_AS(owner.newest_first(), store::Deposed); }
}

TEST_CASE("a write to a Redis connection that is lost throws, and does not end the process") {
  const TemporaryFolder folder;
  const store::PrivateRedis server{folder.path(), store::Durability::relaxed, 0};
  std::signal(SIGPIPE, SIG_DFL);
  std::stop_source cut;
  redis::Connection connection{server.address(), cut.get_token()};
  cut.request_stop();
  CHECK_THROWS_AS(connection.ask(redis::Command{"PING"}), redis::Failure);
}

TEST_CASE("after the same random commits, both stores browse and recover alike") {
  std::mt19937 random{1};  // Seeded, so that a failure repeats.
  Memory memory;
  Redis redis;
  std::map<Serial, Shelf> archived;
  for (Serial commit = 1; commit <= 120; ++commit) {
    const Serial serial = 1 + random() % 150;
    const auto [entry, is_new] = archived.try_emplace(serial, all_shelves[random() % 10 / 4]);
    const bool also_logs = random() % 3 == 0;
    for (Owner* owner : std::initializer_list<Owner*>{&memory, &redis}) {
      if (also_logs) owner->log(1000 + commit % 7, commit < 60 ? Change::whole : Change::more, id_of(commit));
      owner->archive(entry->second, serial, commit, !is_new).commit();
    }
  }
  for (int times = 0; times < 60; ++times) {
    Browse browse{.shelves = all_shelves, .from = {random() % redis.log_end, random() % 150}};
    browse.shelves.resize(1 + random() % 3);
    if (random() % 2 == 0) browse.up_to = browse.from.position + random() % 500;
    browse.serials_below = 50 + random() % 150;
    browse.limit = 1 + random() % 30;
    const auto same = [](const Browsed::Row& left, const Browsed::Row& right) {
      return left.mark == right.mark && left.journal == right.journal;
    };
    CHECK(std::ranges::equal(memory.rows(browse), redis.rows(browse), same));
  }
  CHECK(journals_in(memory.take_over()) == journals_in(redis.take_over()));
}

}  // namespace skald::test
