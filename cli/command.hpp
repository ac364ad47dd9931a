// What the subcommands of `skald` share. docs/cli.md describes them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <skald/client.hpp>

#include "cli/output.hpp"
#include "common/flags.hpp"

namespace skald::definition {
struct Definition;
}

namespace skald::redis {
struct Address;
}

namespace skald::cli {

enum class Exit : std::uint8_t { fine, refused, usage = wrong_usage, unavailable, compensated, stuck, unfinished };

// What the program's own flags come to.
class Context {
 public:
  Context(ClientOptions connection, Output printer) : output{printer}, connection_{std::move(connection)} {}

  // Connects when first asked, since some subcommands need no orchestrator. Throws UsageError.
  Client& client();
  [[nodiscard]] const ClientOptions& connection() const { return connection_; }

  // After a wait, the exit status tells how the saga stands.
  void exit_by(const Summary& summary);

  const Output output;
  Exit exit = Exit::fine;  // If the subcommand returns no error.

 private:
  ClientOptions connection_;
  std::optional<Client> client_;
};

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Subcommand {
 public:
  Subcommand() = default;
  Subcommand(const Subcommand&) = delete;
  Subcommand& operator=(const Subcommand&) = delete;
  virtual ~Subcommand() = default;

  virtual void declare(Flags& flags) = 0;
  // The caller prints an error. It may throw UsageError.
  virtual Result<> run(Context& context) = 0;
};

struct Listing {
  std::string name;
  std::string description;
  std::shared_ptr<Subcommand> subcommand;
};

std::vector<Listing> definition_commands();
std::vector<Listing> saga_commands();
std::vector<Listing> operator_commands();
std::vector<Listing> view_commands();
std::vector<Listing> bulk_commands();
std::vector<Listing> database_commands();
std::vector<Listing> backup_commands();
Listing drill_command();
Listing new_command();
Listing demo_command();
Listing start_all_command();
Listing events_command();
Listing doctor_command();
Listing keygen_command();
Listing dev_command();
Listing stack_command();
Listing completion_command(const Flags& program);

Result<std::shared_ptr<const definition::Definition>> compile_file(const std::string& file);

// Whether the fault is the orchestrator's state, not the request.
inline bool calls_for_waiting(const Error& error) {
  return error.code == Code::unavailable || error.code == Code::overloaded;
}

// Refuses empty text, which is most likely an unset shell variable, where that would mean "any".
Flags::Reader filled(std::string& target);
// The word `env` stands for $SKALD_REDIS, which keeps a password off the command line.
Flags::Reader redis_url(std::optional<redis::Address>& target);
void declare_filter(Flags& flags, ListRequest& filter);

// The values of --meta NAME=TEXT. Throws UsageError.
std::map<std::string, std::string> read_meta(const std::vector<std::string>& pairs);

// `argument` is JSON, @FILE or @-. `flag` names it in errors.
Result<Payload> read_json(const std::string& argument, std::string_view flag);

// A flag whose value is JSON, or names a file of it.
class JsonFlag {
 public:
  void declare(Flags& flags, std::string_view name, std::string_view help);
  // Nil if the flag was not given.
  [[nodiscard]] Result<Payload> read() const;

 private:
  std::string name_;
  std::optional<std::string> argument_;
};

class OutcomeFlags {
 public:
  template <std::size_t count>
  void declare(Flags& flags, const Names<Status, count>& statuses) {
    flags.choice("STATUS", status_, statuses, "The answer");
    output_.declare(flags, "--output", "The step's output");
  }

  [[nodiscard]] Result<Outcome> read(const std::string& message = {}) const {
    return output_.read().transform([&](const Payload& output) {
      return Outcome{*status_, output.data().is_nil() ? "" : std::string{output.bytes()}, message};
    });
  }

 private:
  std::optional<Status> status_;
  JsonFlag output_;
};

}  // namespace skald::cli
