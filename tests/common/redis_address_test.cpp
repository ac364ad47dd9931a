#include "common/redis_address.hpp"

#include <catch2/catch.hpp>

namespace skald {
namespace {

using Catch::Contains;

TEST_CASE("a Redis URL is read, and shown without its password") {
  const auto read = [](const std::string& url) {
    const redis::Address address = redis::Address::parse(url).value();
    return fmt::format("{} [{}] [{}]", address.shown(), address.user, address.password);
  };
  CHECK(read("redis://db.example") == "redis://db.example:6379 [] []");
  CHECK(read("redis://127.0.0.1:7000/") == "redis://127.0.0.1:7000 [] []");
  CHECK(read("redis://[::1]:7000/3") == "redis://[::1]:7000/3 [] []");
  CHECK(read("redis://:hunter2@db:1") == "redis://db:1 [] [hunter2]");
  CHECK(read("redis://an%3An:p%40ss:w+rd%2F@db:1/0") == "redis://db:1/0 [an:n] [p@ss:w+rd/]");
  CHECK(read("unix:///run/my%20redis.sock") == "unix:///run/my redis.sock [] []");
  CHECK(read("unix://ann:hunter2@/run/redis.sock") == "unix:///run/redis.sock [ann] [hunter2]");
}

TEST_CASE("a wrong Redis URL is refused with its cause, and never repeated") {
  const auto [url, cause] = GENERATE(table<std::string, std::string>({{"", "scheme"},
                                                                      {"db:6379", "scheme"},
                                                                      {"http://:hunter2@db", "scheme"},
                                                                      {"rediss://:hunter2@db", "TLS"},
                                                                      {"redis://:hunter2@", "no host"},
                                                                      {"redis://hunter2@db", "colon"},
                                                                      {"redis://:hunter2@x@db", "percent-encoded"},
                                                                      {"redis://:1/hunter2@db", "no host"},
                                                                      {"redis://ann:1/hunter2@db", "database"},
                                                                      {"redis://db?password=hunter2", "?"},
                                                                      {"redis://db:0", "port"},
                                                                      {"redis://db:65536", "port"},
                                                                      {"redis://db/1/2", "database"},
                                                                      {"unix://redis.sock", "slash"}}));
  const auto parsed = redis::Address::parse(url);
  CHECK_THAT(parsed ? "accepted " + url : parsed.error().message, Contains(cause) && !Contains("hunter2"));
}

}  // namespace
}  // namespace skald
