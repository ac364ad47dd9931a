#include "orchestrator/scheduler/log_entry.hpp"

#include <stdexcept>

#include "common/writer.hpp"

namespace skald::scheduler {

void append_change(std::string& entry, Serial serial, Change change, std::string_view records) {
  Writer out{entry};
  out.write(serial << 2 | static_cast<Serial>(change));
  out.binary(records);
}

void replay(Recovered& recovered, Position end, std::string_view entry) {
  const Position begin = end - entry.size();
  while (!entry.empty()) {
    const auto tag = Value::take(entry).value_or(Value{}).natural();
    const auto records = Value::take(entry).value_or(Value{}).binary();
    if (!tag || !records) throw std::runtime_error{fmt::format("the log entry that ends at {} is damaged", end)};
    const Serial serial = *tag >> 2;
    const auto change = static_cast<Change>(*tag & 3);
    if (change == Change::archived) {
      recovered.sagas.erase(serial);
    } else if (change != Change::more) {
      recovered.sagas[serial] = {std::string{*records}, begin, change == Change::reopened};
    } else if (const auto saga = recovered.sagas.find(serial); saga != recovered.sagas.end()) {
      // Otherwise its beginning was trimmed away, because a later entry archives it or holds it whole.
      saga->second.journal += *records;
    }
  }
}

}  // namespace skald::scheduler
