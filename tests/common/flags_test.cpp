#include "common/flags.hpp"

#include <cstdlib>

#include <catch2/catch.hpp>
#include <fcntl.h>

#include "common/descriptor.hpp"
#include "tests/support/surroundings.hpp"

namespace skald {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Texts = std::vector<std::string>;

enum class Colour : std::uint8_t { red, green };

struct Variable {
  Variable(const char* variable, const std::string& value) : name{variable} { ::setenv(name, value.c_str(), 1); }
  ~Variable() { ::unsetenv(name); }
  const char* name;
};

struct Program {
  Program() {
    flags.text("--redis URL", redis, "");
    flags.texts("--plugin FILE", plugins, "");
    flags.number("--threads N", threads, 1, 64, "");
    flags.boolean("--insecure", insecure, "");
    flags.duration("--keep-for DURATION", keep_for, "");
    flags.bytes("--memory SIZE", memory, "");
    flags.choice("--colour NAME", colour, names<Colour>("red", "green"), "");
  }

  // What parse() complains of, or nothing.
  std::string parse(std::vector<const char*> arguments) {
    arguments.insert(arguments.begin(), "program");
    const Descriptor complaints{::creat((folder / "stderr").c_str(), 0600), "cannot write"};
    const Descriptor original{::dup(STDERR_FILENO), "cannot keep stderr"};
    ::dup2(complaints.get(), STDERR_FILENO);
    const auto status = flags.parse(static_cast<int>(arguments.size()), arguments.data());
    ::dup2(original.get(), STDERR_FILENO);
    std::string complaint = test::contents_of(folder / "stderr");
    CHECK(status.value_or(0) == (complaint.empty() ? 0 : wrong_usage));
    return complaint;
  }

  std::string parse_with_file(std::string_view contents, std::vector<const char*> arguments = {}) {
    const std::string file = folder / "skald.yaml";
    test::write_file(file, contents);
    arguments.insert(arguments.end(), {"--config", file.c_str()});
    return parse(arguments);
  }

  test::TemporaryFolder folder;
  Flags flags{"program", "worker", ""};
  std::string redis;
  Texts plugins{"default"};
  unsigned threads = 1;
  bool insecure = false;
  Duration keep_for{};
  std::size_t memory = 0;
  Colour colour = Colour::red;
};

TEST_CASE_METHOD(Program, "flags of each kind are read") {
  CHECK(parse({"--plugin", "a,b", "--plugin=[c]", "--threads", "8", "--insecure", "--keep-for", "1.5s", "--memory",
               "512MB", "--colour", "green"})
            .empty());
  CHECK(plugins == Texts{"a,b", "[c]"});
  CHECK(threads == 8);
  CHECK(insecure);
  CHECK(keep_for == 1500ms);
  CHECK(memory == 512 << 20);
  CHECK(colour == Colour::green);
  CHECK(flags.given("--threads"));
  CHECK_FALSE(flags.given("--redis"));
}

TEST_CASE_METHOD(Program, "a flag beats a variable, which beats the program's section, which beats the file's top") {
  const Variable from_variable[] = {{"SKALD_THREADS", "2"}, {"SKALD_KEEP_FOR", "2s"}, {"SKALD_PLUGIN", "a,b"}};
  CHECK(parse_with_file("worker: {memory: 3KB, threads: 3, keep-for: 3s}\nmemory: 4KB\ninsecure: yes\n"
                        "orchestrator: {listen: elsewhere}\n",
                        {"--threads", "1"})
            .empty());
  CHECK(threads == 1);
  CHECK(keep_for == 2s);
  CHECK(plugins == Texts{"a", "b"});
  CHECK(memory == 3072);
  CHECK(insecure);
}

TEST_CASE_METHOD(Program, "a config file may have a byte order mark, CRLF, comments and awkward values") {
  CHECK(parse_with_file("\xef\xbb\xbf# Skald\r\nredis: redis://:a#b,c@host  # Ours\r\nkeep_for: 1m\r\n"
                        "plugin:\r\n  shop.data: my folder\r\n")
            .empty());
  CHECK(redis == "redis://:a#b,c@host");
  CHECK(keep_for == 1min);
  CHECK(plugins == Texts{"shop.data=my folder"});
}

TEST_CASE("a wrong flag, variable or key is refused by name") {
  CHECK_THAT(Program{}.parse({"--thraeds", "2"}), Contains("unknown flag '--thraeds'; did you mean '--threads'?"));
  CHECK_THAT(Program{}.parse({"--threads", "65"}), Contains("--threads: '65' is not a whole number from 1 to 64"));
  CHECK_THAT(Program{}.parse({"--threads", "1", "--threads", "2"}), Contains("takes one value"));
  CHECK_THAT(Program{}.parse({"--colour", "gren"}), Contains("did you mean 'green'?"));
  CHECK_THAT(Program{}.parse({"--memory", GENERATE("-1", " -1", "lots", "", "99999999999TB")}), Contains("not a size"));
  CHECK_THAT(Program{}.parse({"--config", "/"}), Contains("cannot read '/'"));
  CHECK_THAT(Program{}.parse_with_file("\nthread: 2"), Contains(":2: unknown key 'thread'; did you mean 'threads'?"));
  CHECK_THAT(Program{}.parse_with_file("threads: many"), Contains("skald.yaml:1: threads: 'many'"));
  CHECK_THAT(Program{}.parse_with_file("threads: 1\nthreads: 2"), Contains(":2: this key is repeated"));
  CHECK_THAT(Program{}.parse_with_file("threads = 2"), Contains("'name: value'"));
  CHECK_THAT(Program{}.parse_with_file("redis:"), Contains("expected a value"));
  CHECK_THAT(Program{}.parse_with_file("redis: \"a\nthreads: 2"), Contains("unexpected end"));
  CHECK_THAT(Program{}.parse_with_file("redis: !a b"), Contains("needs quotes"));
  CHECK_THAT(Program{}.parse_with_file("redis: a\n---\nthreads: 2"), Contains("second document"));
  const Variable variable{"SKALD_KEEP_FOR", "7"};
  CHECK_THAT(Program{}.parse({}), Contains("SKALD_KEEP_FOR: '7' is not a duration"));
}

TEST_CASE("no complaint shows a password") {
  const char* url = "redis://user:hunter2@host";
  for (const std::string& complaint :
       {Program{}.parse({url}), Program{}.parse({"--rediss", url}), Program{}.parse({"--threads", url}),
        Program{}.parse({"--rediss=redis://user:hunter2@host"}), Program{}.parse({"--redis", url, "--redis", url}),
        Program{}.parse({"--insecure=redis://user:hunter2@host"}), Program{}.parse({"--config", url}),
        Program{}.parse_with_file("redis = redis://user:hunter2@host"),
        Program{}.parse_with_file("redis redis://user:hunter2@host: x")}) {
    CHECK_THAT(complaint, Contains("program: ") && !Contains("hunter2"));
  }
}

TEST_CASE_METHOD(Program, "a subcommand takes the program's flags, but no variables of its own") {
  std::string id;
  std::string reason;
  Flags& cancel = flags.subcommand("cancel", "");
  const Flags& list = flags.subcommand("list", "");
  cancel.text("ID", id, "");
  cancel.text("--reason TEXT", reason, "");
  const Variable variable{"SKALD_REASON", "stale"};

  SECTION("before or after") {
    CHECK(parse({"--insecure", "cancel", "list", "--threads", "2"}).empty());
    CHECK((cancel.chosen() && !list.chosen() && insecure && threads == 2));
    CHECK(id == "list");
    CHECK(reason.empty());
  }
  SECTION("misspelt") { CHECK_THAT(parse({"cancle", "x"}), Contains("did you mean 'cancel'?")); }
  SECTION("missing") { CHECK_THAT(parse({}), Contains("a command is needed")); }
  SECTION("without its argument") { CHECK_THAT(parse({"cancel"}), Contains("ID is required")); }
}

}  // namespace
}  // namespace skald
