// Copies a partition as of one commit, the **cut**, while its owner goes on committing.
#pragma once

#include "cli/backup/source.hpp"
#include "orchestrator/store/layout.hpp"

namespace skald::backup {

class PartitionCopier {
 public:
  PartitionCopier(const Location& location, std::uint32_t partition, FileWriter& file)
      : keys_{location.name_space, partition}, source_{location, partition, file} {}

  void copy_lock_places() { source_.copy_hash(keys_.locks, Source::Values::small); }
  // Copies the log up to a commit that is no older than this call. Calling it again moves the cut on.
  void cut();
  // After the last cut, so that they include each that a saga uses.
  void copy_definitions();
  // The sagas that were in the archive at the cut, and have not expired since.
  void copy_archive();

 private:
  void copy_shelved(const std::string& shelf, redis::Element entries);
  // Leaves in `kept` the serials of the rows that it could copy.
  void copy_journals(std::span<const store::ShelfEntry::Row> rows, std::set<store::Serial>& kept);
  std::string bulky_journal(std::string_view id);

  store::Keys keys_;
  Source source_;
  store::Position cut_ = 0;
  std::uint64_t commit_ = 0;
  std::set<std::string> saga_names_;
};

}  // namespace skald::backup
