// One account behind a barrier, on any of the databases, so that one suite holds them all to one behaviour.
#pragma once

#include <skald/plugin.hpp>

#include "tests/participant/servers.hpp"

namespace skald::test {

// Actions take 10 from the account, and compensations return it. Each then gives its `answer`, before it commits.
class Bank {
 public:
  // "sqlite", "postgres" or "redis". It is new, and holds 100.
  static std::unique_ptr<Bank> open(std::string_view kind);
  Bank() = default;
  Bank(const Bank&) = delete;
  Bank& operator=(const Bank&) = delete;
  virtual ~Bank() = default;

  Outcome act(const Outcome& answer = ok()) const { return run(Phase::action, always(answer)); }
  Outcome undo(const Outcome& answer = ok()) const { return run(Phase::compensation, always(answer)); }
  // The action's key is `step` and "a"; the others end in "c" and "n".
  Outcome run(Phase phase, const Handler& answer, const std::string& step = "", std::string_view result = {}) const;
  static Handler always(const Outcome& answer);

  // Takes 1.
  virtual Outcome settle(std::string_view key, const Outcome& answer) const = 0;
  virtual std::int64_t prune(Time before) const = 0;  // NOLINT(modernize-use-nodiscard)

  [[nodiscard]] virtual std::int64_t balance() const = 0;
  [[nodiscard]] virtual std::int64_t rows() const = 0;
  virtual void set_column(std::string_view key, std::string_view column, std::int64_t value) const = 0;
  // As `skald prune` takes it.
  [[nodiscard]] virtual std::string name() const = 0;

 private:
  [[nodiscard]] virtual Handler adding(int amount, const Handler& answer) const = 0;
};

}  // namespace skald::test
