// One part of the namespace that is being backed up. It is only read, about a megabyte at a time.
#pragma once

#include "cli/backup/shard.hpp"

namespace skald::backup {

class Source : public Shard {
 public:
  // Is given a field or member, and says whether to copy it.
  using Filter = std::function<bool(std::string_view)>;
  // Those that may be as large as a payload are read few at a time.
  enum class Values : bool { small, large };

  Source(const Location& where, Part which, FileWriter& file) : Shard{where, which}, file_{file} {}

  // The replies as of one moment. That of a key which does not exist is an empty list.
  // XRANGE takes no COUNT, and ends after a megabyte.
  redis::Reply read_together(const Calls& calls);
  // Gives `visit` a stream's entries up to the id `last`, in lists.
  void read_stream(const std::string& key, const std::string& last, const std::function<void(redis::Element)>& visit);

  // These copy at least what the key holds all the while.
  void copy_hash(const std::string& key, Values values, const Filter& wanted = {}) {
    copy_by_scan(Verb::fields, key, values, wanted);
  }
  void copy_sorted_set(const std::string& key) { copy_by_scan(Verb::scores, key, Values::small, {}); }
  void copy_stream(const std::string& key, std::string last = {});
  // The short strings whose keys begin with `stem`, each with its expiry. The key `absent` must never exist.
  void copy_texts(const std::string& stem, const std::string& absent);

  void put(Verb verb, const std::string& key, std::vector<std::string_view> words = {});
  // Each takes a part of a reply.
  void put_pairs(Verb verb, const std::string& key, redis::Element pairs, const Filter& wanted = {});
  void put_entries(const std::string& key, redis::Element entries);

 private:
  void put_text(const std::string& key, std::string_view text, redis::Element expiry);
  void copy_by_scan(Verb verb, const std::string& key, Values values, const Filter& wanted);

  FileWriter& file_;
};

// Of a list of a stream's entries, which must not be empty.
std::string last_id_in(redis::Element entries);

}  // namespace skald::backup
