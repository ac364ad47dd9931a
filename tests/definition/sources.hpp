// Definitions, written briefly, and what compile() makes of them.
#pragma once

#include <catch2/catch.hpp>

#include "orchestrator/definition/definition.hpp"

namespace skald::definition {

inline Definition accepted(const std::string& source) {
  const auto definition = compile(source, "t.yaml");
  if (!definition) FAIL(definition.error().message);
  return **definition;
}

inline std::string refusal(const std::string& source, Code code = Code::invalid_definition) {
  const auto definition = compile(source, "t.yaml");
  if (definition) FAIL("accepted: " << source.substr(0, 500));
  CHECK(name_of(definition.error().code) == name_of(code));
  return definition.error().message;
}

// Each step is the inside of a flow map. The first stands on line 3.
inline std::string saga(const std::vector<std::string>& steps) {
  std::string source = "saga: t\nsteps:\n";
  for (const std::string& step : steps) source += "- {" + step + "}\n";
  return source;
}

inline std::string undoable(const std::string& name, const std::string& more = "") {
  return "name: " + name + ", action: do, compensation: undo, " + more;
}

inline std::string forward(const std::string& name, const std::string& more = "") {
  return "name: " + name + ", action: do, " + more;
}

// `lines` stand on line 4 and on.
inline std::string saga_with(const std::string& lines) { return saga({undoable("a")}) + lines; }

struct Case {
  std::string given, expected;
};

inline void check_refusals(const std::vector<Case>& cases) {
  for (const Case& each : cases) {
    CAPTURE(each.given);
    CHECK_THAT(refusal(each.given), Catch::Contains(each.expected));
  }
}

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

}  // namespace skald::definition
