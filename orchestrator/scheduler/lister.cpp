#include "orchestrator/scheduler/lister.hpp"

#include <cinttypes>
#include <cstdio>

#include "common/limits.hpp"

namespace skald::scheduler {
namespace {

// A search that finds little ends its page early, so that other lists are not kept waiting.
constexpr std::size_t reads_per_search = 256;

}  // namespace

std::string Lister::write(const Cursor& cursor) {
  return fmt::format("{:x}-{:x}-{:x}-{:x}", cursor.began_at, cursor.below, cursor.mark.position, cursor.mark.serial);
}

std::optional<Lister::Cursor> Lister::read(std::string_view text) {
  Cursor cursor;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): writing it again is the check.
  std::sscanf(std::string{text}.c_str(), "%16" SCNx64 "-%16" SCNx64 "-%16" SCNx64 "-%16" SCNx64, &cursor.began_at,
              &cursor.below, &cursor.mark.position, &cursor.mark.serial);
  return write(cursor) == text ? std::optional{cursor} : std::nullopt;
}

bool Lister::matches(const saga::Saga& saga) const {
  const op::List& wanted = query();
  if (!wanted.saga.empty() && saga.definition().name != wanted.saga) return false;
  if (wanted.state && saga.state() != wanted.state) return false;
  if (!wanted.search.empty() && !saga.id().contains(wanted.search)) return false;
  if (!wanted.group.empty()) {
    const std::optional<saga::Problem> problem = problem_of(saga, obstacle_);
    if (!problem || group_of(saga, *problem) != wanted.group) return false;
  }
  return !wanted.troubled || trouble_of(saga, obstacle_).has_value() == wanted.troubled;
}

std::vector<Shelf> Lister::shelves() const {
  std::vector<Shelf> shelves;
  if (query().troubled == true || !query().group.empty()) return shelves;
  for (const std::string_view name : catalog_.names()) {
    if (!query().saga.empty() && name != query().saga) continue;
    for (const saga::State state : {saga::State::completed, saga::State::compensated}) {
      if (query().state.value_or(state) == state) shelves.push_back({std::string{name}, state});
    }
  }
  return shelves;
}

std::size_t Lister::most_bytes() const {
  return std::min(page_->share_of_bytes.value_or(SIZE_MAX), limits::page_bytes);
}

// It gathers one row too many, to know whether there are more.
bool Lister::full() const {
  return page_->rows.size() > query().limit || (page_->rows.size() > 1 && page_->bytes > most_bytes());
}

Lister::Row Lister::row_of(const saga::Saga& saga, const Cursor& after) const {
  Row row{{}, after};
  MapWriter fields{row.summary};
  write_summary(fields, saga, obstacle_);
  return row;
}

void Lister::add_row(Row row) {
  if (full()) return;
  page_->bytes += row.summary.size();
  page_->rows.push_back(std::move(row));
}

void Lister::work(Position committed, Serial next_serial, Among troubled) {
  if (!has_work()) return;
  if (!page_) {
    const Cursor first{committed, next_serial, Mark::after(committed)};
    const std::optional<Cursor> cursor = query().cursor.empty() ? first : read(query().cursor);
    if (!cursor) {
      requests_.front().caller.refuse({Code::bad_request, "'cursor' is not one that `list` gave"});
      return requests_.pop_front();
    }
    const Request& request = requests_.front();
    page_ = Page{*cursor, request.passage ? request.message["share_of_bytes"].natural() : std::nullopt};
  }
  if (page_->cursor.below > 0 && !page_->slice) take_slice(committed, troubled);

  Browse browse{shelves(), page_->cursor.mark};
  browse.limit = query().limit + 1 - page_->rows.size();
  browse.id_part = query().search;
  if (page_->slice) {
    browse.up_to = page_->slice->committed;
    browse.serials_below = page_->cursor.below;
  }
  if (browse.shelves.empty() || (browse.up_to && browse.from >= Mark::after(*browse.up_to))) return browsed({});
  browsing_ = true;
  ++page_->reads;
  store_.browse(std::move(browse));
}

void Lister::take_slice(Position committed, Among troubled) {
  const op::List& wanted = query();
  Among among = wanted.troubled == true || !wanted.group.empty() ? troubled : Among::all;
  if (wanted.state.value_or(saga::State::running) != saga::State::running) among = Among::unusual;

  Slice& slice = page_->slice.emplace(Slice{{}, page_->cursor, committed});
  slice.after.mark = Mark::after(committed);
  std::size_t bytes = 0;
  slice.after.below = residents_.walk_down(page_->cursor.below, among, [&](const saga::Saga& saga) {
    if (!matches(saga)) return true;
    slice.after.below = saga.serial();
    slice.rows.push_back(row_of(saga, slice.after));
    bytes += slice.rows.back().summary.size();
    return slice.rows.size() <= wanted.limit && bytes <= most_bytes();
  });
  if (slice.after.below == 0) slice.after.mark = Mark::after(page_->cursor.began_at);
}

void Lister::add_slice() {
  for (Row& row : page_->slice->rows) add_row(std::move(row));
  page_->cursor = page_->slice->after;
  page_->slice.reset();
}

void Lister::browsed(Browsed browsed) {
  browsing_ = false;
  for (Browsed::Row& row : browsed.rows) {
    page_->cursor.mark = row.mark;
    // One that a late answer has reopened is listed from memory.
    if (!page_->slice && residents_.find(row.mark.serial) != nullptr) continue;
    const saga::Saga saga = catalog_.load(std::move(row.journal));
    if (matches(saga)) add_row(row_of(saga, page_->cursor));
  }
  if (browsed.resume_from) {
    page_->cursor.mark = *browsed.resume_from;
  } else if (page_->slice) {
    add_slice();
  } else {
    return reply(std::nullopt);
  }
  if (full() || (!query().search.empty() && page_->reads >= reads_per_search)) reply(page_->cursor);
}

void Lister::reply(std::optional<Cursor> more) {
  if (full()) {
    page_->rows.pop_back();
    more = page_->rows.back().after;
  }
  outbox_.reply(std::move(requests_.front().caller), [&](MapWriter& fields) {
    Writer sagas = fields.key("sagas");
    sagas.list(page_->rows.size());
    for (const Row& row : page_->rows) sagas.write(Value::trusted(row.summary));
    if (more) fields.field("cursor", write(*more));
    if (!page_->share_of_bytes) return;
    // Whoever merges this page with other partitions' may use only the first few rows.
    Writer cursors = fields.key("cursors");
    cursors.list(page_->rows.size() + 1);
    cursors.write(write(page_->first));
    for (const Row& row : page_->rows) cursors.write(write(row.after));
  });
  requests_.pop_front();
  page_.reset();
}

}  // namespace skald::scheduler
