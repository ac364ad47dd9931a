#include "orchestrator/scheduler/lister.hpp"

#include <cinttypes>
#include <cstdio>

#include "common/limits.hpp"

namespace skald::scheduler {
namespace {

constexpr std::size_t sagas_per_slice = 8192;
constexpr std::size_t page_bytes = 8 * limits::mib;  // Summaries hold outputs.

}  // namespace

std::string Lister::write(const Cursor& cursor) {
  return fmt::format("{:x}-{:x}-{:x}-{:x}", cursor.began_at, cursor.below, cursor.mark.position, cursor.mark.serial);
}

std::optional<Lister::Cursor> Lister::read(std::string_view text) {
  Cursor cursor;
  std::sscanf(std::string{text}.c_str(), "%16" SCNx64 "-%16" SCNx64 "-%16" SCNx64 "-%16" SCNx64, &cursor.began_at,
              &cursor.below, &cursor.mark.position, &cursor.mark.serial);
  return write(cursor) == text ? std::optional{cursor} : std::nullopt;
}

bool Lister::matches(const saga::Saga& saga) const {
  const op::List& wanted = query();
  if (!wanted.saga.empty() && saga.definition().name != wanted.saga) return false;
  if (wanted.state && saga.state() != wanted.state) return false;
  return !wanted.troubled || trouble_of(saga, obstacle_).has_value() == wanted.troubled;
}

std::vector<Shelf> Lister::shelves() const {
  std::vector<Shelf> shelves;
  if (query().troubled == true) return shelves;
  for (const std::string_view name : catalog_.names()) {
    if (!query().saga.empty() && name != query().saga) continue;
    for (const saga::State state : {saga::State::completed, saga::State::compensated}) {
      if (query().state.value_or(state) == state) shelves.push_back({std::string{name}, state});
    }
  }
  return shelves;
}

// It gathers one row too many, to know whether there are more.
bool Lister::full() const {
  return page_->rows.size() > query().limit || (page_->rows.size() > 1 && page_->bytes > page_bytes);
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

void Lister::work(Position committed, Serial next_serial) {
  if (!has_work()) return;
  if (!page_) {
    const Cursor first{committed, next_serial, Mark::after(committed)};
    const std::optional<Cursor> cursor = query().cursor.empty() ? first : read(query().cursor);
    if (!cursor) {
      requests_.front().caller.refuse({Code::bad_request, "'cursor' is not one that `list` gave"});
      return requests_.pop_front();
    }
    page_ = Page{*cursor};
  }
  if (page_->cursor.below > 0 && !page_->slice) take_slice(committed);

  Browse browse{shelves(), page_->cursor.mark};
  browse.limit = query().limit + 1 - page_->rows.size();
  if (page_->slice) {
    browse.up_to = page_->slice->committed;
    browse.serials_below = page_->cursor.below;
  }
  if (browse.shelves.empty() || (browse.up_to && browse.from >= Mark::after(*browse.up_to))) return browsed({});
  browsing_ = true;
  store_.browse(std::move(browse));
}

void Lister::take_slice(Position committed) {
  Slice& slice = page_->slice.emplace(Slice{{}, page_->cursor, committed});
  slice.after.mark = Mark::after(committed);
  const auto& all = residents_.all();
  auto next = std::make_reverse_iterator(all.lower_bound(page_->cursor.below));
  std::size_t bytes = 0;
  for (std::size_t seen = 0; next != all.rend(); ++next, ++seen) {
    if (seen == sagas_per_slice || slice.rows.size() > query().limit || bytes > page_bytes) return;
    slice.after.below = next->first;
    if (!matches(next->second.saga)) continue;
    slice.rows.push_back(row_of(next->second.saga, slice.after));
    bytes += slice.rows.back().summary.size();
  }
  slice.after = {page_->cursor.began_at, 0, Mark::after(page_->cursor.began_at)};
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
    add_row(row_of(catalog_.load(std::move(row.journal)), page_->cursor));
  }
  if (browsed.resume_from) {
    page_->cursor.mark = *browsed.resume_from;
  } else if (page_->slice) {
    add_slice();
  } else {
    return reply();
  }
  if (full()) reply();
}

void Lister::reply() {
  const bool more = full();
  if (more) page_->rows.pop_back();
  outbox_.reply(std::move(requests_.front().caller), [&](MapWriter& fields) {
    Writer sagas = fields.key("sagas");
    sagas.list(page_->rows.size());
    for (const Row& row : page_->rows) sagas.write(Value::trusted(row.summary));
    if (more) fields.field("cursor", write(page_->rows.back().after));
  });
  requests_.pop_front();
  page_.reset();
}

}  // namespace skald::scheduler
