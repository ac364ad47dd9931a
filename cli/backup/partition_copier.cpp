#include "cli/backup/partition_copier.hpp"

#include "orchestrator/saga/saga.hpp"

namespace skald::backup {

using redis::Command;
using store::ShelfEntry;

namespace {

void require_still_there(bool is_there) {
  if (!is_there) throw std::runtime_error{"the namespace was deleted or set back while it was being read"};
}

}  // namespace

// An unbroken run of entries, from the log's beginning at some moment to its end at that moment or later, holds every
// saga that is unfinished where the run ends. So when trimming overtakes us, we drop our run and begin another.
void PartitionCopier::cut() {
  constexpr int most_runs = 100;
  std::optional<store::Position> goal;
  for (int runs = 0; !goal || cut_ < *goal;) {
    Calls calls;
    calls.add(keys_.meta, Command{"HGETALL", keys_.meta});
    calls.add(keys_.log, Command{"XRANGE", keys_.log, cut_ + 1, "+"});
    const redis::Reply reply = source_.read_together(calls);
    const redis::Element meta = reply[0], entries = reply[1];
    const store::Position end = number_at(meta, "log_end");
    require_still_there(end >= cut_ && number_at(meta, "commit") >= commit_);

    const auto begin_of = [](store::StreamEntry entry) { return entry.position - entry.bytes.size(); };
    const bool overtaken = (entries.size() == 0 ? end : begin_of(store::StreamEntry{entries[0]})) != cut_;
    if (overtaken && ++runs > most_runs) {
      throw std::runtime_error{"the log is trimmed faster than the backup can be written; write it to a faster disk"};
    }
    if (overtaken) source_.put(Verb::forget, keys_.log);
    if (overtaken || !goal) goal = end;
    source_.put_entries(keys_.log, entries);
    cut_ = entries.size() == 0 ? end : redis::number_in(last_id_in(entries));
    commit_ = number_at(meta, "commit");

    if (cut_ < *goal) continue;
    source_.put_pairs(Verb::fields, keys_.meta, meta, [](std::string_view name) {
      return name == "epoch" || name == "next_serial" || name == "commit";
    });
    source_.put(Verb::fields, keys_.meta, {"log_end", std::to_string(cut_)});
  }
}

void PartitionCopier::copy_definitions() {
  source_.copy_hash(keys_.definitions, Source::Values::large, [&](std::string_view field) {
    saga_names_.insert(store::definition_from(field, {}).name);
    return true;
  });
}

// A shelf's entry has the position of its commit, so the cut bounds the shelves as it does the log.
void PartitionCopier::copy_archive() {
  for (const std::string& name : saga_names_) {
    for (const saga::State state : {saga::State::completed, saga::State::compensated}) {
      const std::string shelf = keys_.shelf({name, state});
      source_.read_stream(shelf, std::to_string(cut_), [&](redis::Element entries) { copy_shelved(shelf, entries); });
    }
  }
  require_still_there(source_.ask("HGET", keys_.meta, "commit").number() >= commit_);
}

// A row goes only with its journal. Left alone, it would one day expire a later saga of the same id.
void PartitionCopier::copy_shelved(const std::string& shelf, redis::Element entries) {
  std::vector<ShelfEntry> shelved;
  std::vector<ShelfEntry::Row> rows;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const ShelfEntry& entry = shelved.emplace_back(store::StreamEntry{entries[index]});
    rows.append_range(entry.rows);
  }
  std::set<store::Serial> kept;
  constexpr std::size_t slice = 512;
  for (std::size_t first = 0; first < rows.size(); first += slice) {
    copy_journals(std::span{rows}.subspan(first, std::min(slice, rows.size() - first)), kept);
  }
  for (ShelfEntry& entry : shelved) {
    std::erase_if(entry.rows, [&](const ShelfEntry::Row& row) { return !kept.contains(row.serial); });
    if (entry.rows.empty()) continue;
    std::string bytes;
    ShelfEntry::begin(bytes, entry.archived_at);
    for (const ShelfEntry::Row& row : entry.rows) ShelfEntry::add(bytes, row.serial, row.id);
    source_.put(Verb::entry, shelf, {std::to_string(entry.rows.front().position), "e", bytes});
  }
}

void PartitionCopier::copy_journals(std::span<const ShelfEntry::Row> rows, std::set<store::Serial>& kept) {
  const auto look_up = [&](const std::string& hash) {
    Command command{"HMGET", hash};
    for (const ShelfEntry::Row& row : rows) command.add(row.id);
    return source_.ask(command);
  };
  const redis::Reply reopened = look_up(keys_.reopened), journals = look_up(keys_.archive);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const ShelfEntry::Row& row = rows[index];
    if (journals[index].is_nil()) continue;
    const std::string journal =
        journals[index].text().empty() ? bulky_journal(row.id) : std::string{journals[index].text()};
    // It may have expired since the shelf was read, and its id may even have been used again.
    if (journal.empty() || saga::Saga::opening_of(journal).serial != row.serial) continue;
    kept.insert(row.serial);
    const bool bulky = journal.size() > store::bulky_bytes;
    if (bulky) source_.put(Verb::fields, keys_.bulky, {row.id, journal});
    source_.put(Verb::fields, keys_.archive, {row.id, bulky ? std::string_view{} : journal});
    // The row that counts may lie past the cut. In the copy it is the last one before it.
    if (!reopened[index].is_nil()) source_.put(Verb::fields, keys_.reopened, {row.id, std::to_string(row.position)});
  }
}

// Both at once, since it may just have been archived again in a shorter form.
std::string PartitionCopier::bulky_journal(std::string_view id) {
  Calls calls;
  for (const std::string& hash : {keys_.archive, keys_.bulky}) calls.add(hash, Command{"HGET", hash, id});
  const redis::Reply found = source_.read_together(calls);
  return std::string{found[found[0].text().empty() ? 1 : 0].text()};
}

}  // namespace skald::backup
