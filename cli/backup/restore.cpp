#include <algorithm>

#include "cli/backup/backup.hpp"
#include "cli/backup/lock_lines.hpp"
#include "common/text.hpp"
#include "events/bus.hpp"
#include "orchestrator/store/layout.hpp"

namespace skald::backup {
namespace {

using namespace std::chrono_literals;

// Tokens that were given out after the backup are still signed rightly, so their serials and epochs must never be given
// out again: not by this copy, nor by a later one from the same file. Nothing tells how far they got, but the clock
// bounds it, since a partition starts less than a saga a microsecond, and changes hands less than once a second.
struct Leap {
  static constexpr std::chrono::sys_days origin{std::chrono::year{2026} / 1 / 1};

  Leap(redis::Element meta, const Header& header, Part partition) {
    const Duration elapsed = std::max({wall_clock(), header.taken_at, Time{origin}}) - origin;
    const std::uint64_t starts =
        std::max<std::uint64_t>(elapsed / 1us, number_at(meta, "next_serial") / header.partitions);
    next_serial = std::to_string((starts + 1) * header.partitions + partition);
    epoch = std::to_string(std::max<std::uint64_t>(elapsed / 1s, number_at(meta, "epoch")) + 1);
  }

  std::string next_serial;
  std::string epoch;
};

// Orchestrators enter by the first partition, so that is claimed first and opened last.
class Restoration {
 public:
  Restoration(const Header& header, const Location& location) : header_{header}, location_{location} {
    while (partitions_.size() < std::max(header.partitions, 1U)) partitions_.emplace_back(location, partitions_.size());
  }

  void claim() {
    Site& first = partitions_.front();
    const redis::Reply earlier = first.ask("HGETALL", first.meta);
    const bool resumed = text_at(earlier, "format") == being_restored;
    // An earlier run may have got as far as opening the events, and workers may have been at them since.
    events_done_ = resumed && bus_.ask("HGET", bus_.meta, "restored_from").text() == header_.id;
    if (!events_done_) require_vacant(bus_);
    for (Site& site : partitions_) {
      if (!resumed) require_vacant(site);
    }

    if (!first.claim() || (!events_done_ && !bus_.claim())) throw exists();
    touched_ = std::max<std::size_t>(partitions_.size(), number_at(earlier, "partitions"));
  }

  void clear_other_partitions() {
    const std::string count = std::to_string(touched_);
    partitions_.front().write(std::array{Write{Verb::fields, "meta", {"partitions", count}}});
    for (std::size_t number = 1; number < partitions_.size(); ++number) partitions_[number].seize();
    for (std::size_t number = partitions_.size(); number < touched_; ++number) {
      Site surplus{location_, static_cast<Part>(number)};
      surplus.seize();
      surplus.open({});
    }
  }

  // If the original was itself restored, the file has an earlier name, which prevails.
  void note_first_name() {
    if (!events_done_) bus_.write(std::array{Write{Verb::fields, "meta", {"first_name", header_.name_space}}});
  }

  void write(const Block& block) {
    if (block.part == event_part) return events_done_ ? void() : bus_.write(block.writes);
    partitions_.at(static_cast<std::size_t>(block.part)).write(block.writes);
    if (block.part == 0) return;
    // Had the first partition lost commits, it would give these numbers out again. Its own come later, and prevail.
    std::vector<Write> definitions;
    std::ranges::copy_if(block.writes, std::back_inserter(definitions),
                         [](const Write& write) { return write.key == "definitions"; });
    if (!definitions.empty()) partitions_.front().write(definitions);
  }

  std::size_t finish() {
    const std::size_t set_back = redraw_lock_lines(partitions_);
    for (std::size_t number = 1; number < partitions_.size(); ++number) open(partitions_[number]);
    if (!events_done_) {
      const std::vector<std::string_view> fields{"format", header_.event_format, "restored_from", header_.id};
      bus_.open(header_.event_format.empty() ? decltype(fields){} : fields);
    }
    header_.partitions == 0 ? partitions_.front().open({}) : open(partitions_.front());
    return set_back;
  }

 private:
  [[nodiscard]] std::runtime_error exists() const {
    return std::runtime_error{fmt::format(
        "the namespace {} exists already, and a restore overwrites nothing; give another --namespace, or another Redis",
        quote(location_.name_space))};
  }

  void require_vacant(Site& site) const {
    const redis::Reply format = site.ask("HGET", site.meta, "format");
    if (!format.is_nil() && format.text() != being_restored) throw exists();
  }

  void open(Site& site) const {
    const Leap leap{site.ask("HGETALL", site.meta), header_, site.part};
    site.open({"format", header_.saga_format, "partitions", std::to_string(header_.partitions), "secret",
               header_.secret, "next_serial", leap.next_serial, "epoch", leap.epoch});
  }

  const Header& header_;
  const Location& location_;
  std::deque<Site> partitions_;
  Site bus_{location_, event_part};
  bool events_done_ = false;
  std::size_t touched_ = 0;  // Partitions, by this run or an earlier one.
};

}  // namespace

void require_known_formats(const Header& header) {
  const bool has_sagas = !header.saga_format.empty() || header.partitions > 0;
  if (has_sagas && (header.saga_format != std::to_string(store::Charter{header.partitions}.format()) ||
                    header.partitions - 1 >= limits::partitions)) {
    throw store::unknown_format(header.saga_format);
  }
  if (!header.event_format.empty() && header.event_format != events::known_format) {
    throw events::unknown_format(header.event_format);
  }
}

void check(FileReader& file) {
  require_known_formats(file.header());
  while (file.next()) continue;
}

std::size_t restore(FileReader& file, const Location& location) {
  require_known_formats(file.header());
  Restoration restoration{file.header(), location};
  restoration.claim();
  try {
    restoration.clear_other_partitions();
    restoration.note_first_name();
    while (const std::optional<Block> block = file.next()) restoration.write(*block);
    return restoration.finish();
  } catch (const std::exception& failure) {
    throw std::runtime_error{
        fmt::format("the restore is unfinished, and nothing serves the namespace {} until it is run again: {}",
                    quote(location.name_space), failure.what())};
  }
}

}  // namespace skald::backup
