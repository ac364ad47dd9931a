// Is linked in the real Barrier's place. Each handler still has its transaction, but nothing looks at keys.
#include <skald/barrier.hpp>

namespace skald {

Barrier::Barrier(std::shared_ptr<Database> database) : database_{std::move(database)} {}

Handler Barrier::guard(Guarded handler) const {
  return [self = *this, bare = std::move(handler)](const Command& command) { return self.run(command, bare); };
}

Outcome Barrier::run(const Command& command, const Guarded& handler) const {
  Outcome outcome;
  transact([&](Transaction& sql) { outcome = handler(command, sql); });
  return outcome;
}

void Barrier::transact(const std::function<void(Transaction&)>& work) const {
  database_->transact([&](Transaction& sql) {
    work(sql);
    return true;
  });
}

}  // namespace skald
