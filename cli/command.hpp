// What the subcommands of `skald` share. docs/cli.md describes them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <skald/client.hpp>

#include "cli/output.hpp"
#include "common/flags.hpp"

namespace skald::cli {

// What the program's own flags come to.
class Context {
 public:
  Context(ClientOptions connection, Output printer) : output{printer}, connection_{std::move(connection)} {}

  // Connects when first asked, since some subcommands need no orchestrator. Throws UsageError.
  Client& client();
  [[nodiscard]] const ClientOptions& connection() const { return connection_; }

  const Output output;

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
std::vector<Listing> database_commands();
std::vector<Listing> drill_commands();
std::vector<Listing> starter_commands();
std::vector<Listing> demo_commands();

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

}  // namespace skald::cli
