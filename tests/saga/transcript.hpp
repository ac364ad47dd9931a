// Plays the lines of one transcript. transcripts/README.md describes them.
#pragma once

#include <set>

#include "tests/saga/rig.hpp"

namespace skald::test {

class Transcript {
 public:
  Transcript();

  // The main worker offers its handlers, unless the transcript has spoken for that worker.
  void define(std::string_view source);
  // Returns what came of the input, as it should stand after the arrow. Throws if the input makes no sense.
  std::string play(std::string_view input);

  [[nodiscard]] Rig& rig() { return rig_; }

 private:
  // "b: ok stock.reserve #2 output=1"
  struct Line {
    explicit Line(std::string_view text);

    std::string id;
    std::string verb;
    std::vector<std::string> words;  // Those without '='.
    Message fields{""};
    bool names_a_saga = false;
  };
  struct Sent {
    std::string name;  // "b: stock.reserve[2]"
    std::string worker;
    Time at;
    Message command;
  };

  void act(Line& line);
  void pass_time(const Line& line);
  void request(Line& line);
  void report(Line& line);
  void greet(Line& line);
  void protect(const Line& line);
  void restart();
  [[nodiscard]] const Sent& sent(const Line& line) const;

  void inspect(const Line& line, const Message& message, std::size_t first_path);
  void observe();
  void observe_reply(const Rig::Delivery& delivery);
  void say(std::string_view id, std::string_view event);
  std::string alias_of(const std::string& key);

  Rig rig_;
  std::set<std::string> handlers_;
  std::map<std::string, Message> hellos_;  // The last of each worker, without `holding`.
  bool main_worker_steered_ = false;
  std::vector<Sent> sent_;
  std::vector<std::string> keys_;
  Message reply_{""};
  std::string cursor_;
  std::vector<std::string> events_;
};

}  // namespace skald::test
