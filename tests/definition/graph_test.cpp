// The order of steps, and the pivot rules.
#include <bitset>
#include <numeric>

#include <rapidcheck.h>

#include "tests/definition/sources.hpp"

namespace skald::definition {
namespace {

using Steps = std::vector<StepIndex>;

TEST_CASE("after defaults to the step above, and may name any step") {
  const Definition definition = accepted(
      saga({undoable("a", "after: c"), undoable("b"), undoable("c", "after: []"), undoable("d", "after: [b, c]")}));
  CHECK(definition.order == Steps{2, 0, 1, 3});
  CHECK(definition.steps[1].after == Steps{0});
  CHECK(definition.steps[3].after == Steps{1, 2});
  CHECK(definition.steps[2].followers == Steps{0, 3});

  check_refusals({
      {saga({undoable("create"), undoable("b", "after: [craete]")}), "no step 'craete'; did you mean 'create'?"},
      {saga({undoable("a"), undoable("b", "after: [a, a]")}), "names step 'a' twice"},
      {saga({undoable("a", "after: a")}), "cycle: 'a' after 'a'"},
      {saga({undoable("a", "after: b"), undoable("b")}), "'a' after 'b' after 'a'; a step with no 'after' comes"},
  });
}

TEST_CASE("the pivot rules") {
  const std::string first = forward("p", "pivot: true, when: '${input.vip}'");
  const std::string second = forward("q", "pivot: true, when: '${!input.vip}'");
  accepted(saga({undoable("a"), first, undoable("between"), second, forward("b"), forward("c", "after: q")}));
  accepted(saga({forward("late", "after: p"), undoable("a", "after: []"), first, "name: w, signal: go"}));
  accepted(saga({first, forward("b", "each: [1], optional: true, fail_fast: true"), forward("c", "read_only: true")}));
  check_refusals({
      {saga({forward("alone")}), "step 'alone' could not be undone"},
      {saga({forward("forgotten"), first}), "step 'forgotten' could not be undone"},
      {saga({first, forward("between"), second}), "step 'between' could not be undone"},
      {saga({first, undoable("behind")}), "step 'behind' comes after the last pivot, 'p'"},
      {saga({first, "name: w, sleep: 1s, after: []"}), "step 'w' runs beside the pivot 'p'"},
      {saga({first, undoable("a"), second + ", after: p"}), "step 'a' runs beside the pivot 'q'"},
      {saga({first, second + ", after: []"}), "exclusive branches stand one after another"},
      {saga({first, forward("q", "pivot: true")}), "step 'q' is one of several pivots, so it needs a 'when'"},
      {saga({undoable("p", "pivot: true")}), "both 'compensation' and 'pivot'"},
      {saga({first + ", each: [1]"}), "both 'each' and 'pivot'"},
      {saga({first + ", optional: true"}), "both 'optional' and 'pivot'"},
      {saga({first + ", read_only: true"}), "both 'read_only' and 'pivot'"},
  });
}

constexpr std::size_t graph_steps = 5;
enum class Role : std::uint8_t { undoable, forward, pivot };

struct Graph {
  std::array<Role, graph_steps> roles{};
  std::array<std::bitset<graph_steps>, graph_steps> after;
};

// The rules word for word, over a closure that is found by brute force.
bool keeps_the_rules(Graph graph) {
  for (std::size_t via = 0; via < graph_steps; ++via) {
    for (auto& earlier : graph.after) {
      if (earlier[via]) earlier |= graph.after[via];
    }
  }
  for (std::size_t step = 0; step < graph_steps; ++step) {
    std::size_t pivots = 0, passed = 0;
    for (std::size_t pivot = 0; pivot < graph_steps; ++pivot) {
      if (graph.roles[pivot] != Role::pivot) continue;
      if (pivot != step && !graph.after[step][pivot] && !graph.after[pivot][step]) return false;
      ++pivots;
      passed += graph.after[step][pivot] ? 1 : 0;
    }
    const Role due = pivots > 0 && passed == pivots ? Role::forward : Role::undoable;
    if (graph.after[step][step] || (graph.roles[step] != Role::pivot && graph.roles[step] != due)) return false;
  }
  return true;
}

std::string source_of(const Graph& graph) {
  std::vector<std::string> steps;
  for (std::size_t step = 0; step < graph_steps; ++step) {
    std::string more = graph.roles[step] == Role::pivot ? "pivot: true, when: true, after: [" : "after: [";
    for (std::size_t earlier = 0; earlier < graph_steps; ++earlier) {
      if (graph.after[step][earlier]) more += fmt::format("s{},", earlier);
    }
    steps.push_back((graph.roles[step] == Role::undoable ? undoable : forward)(fmt::format("s{}", step), more + "]"));
  }
  return saga(steps);
}

// Mostly near a valid one: edges seldom point backwards, and steps with no compensation come late.
Graph random_graph() {
  const auto percent = [] { return *rc::gen::resize(100, rc::gen::inRange(0, 100)); };
  std::array<std::size_t, graph_steps> written{};
  std::iota(written.begin(), written.end(), 0);
  for (std::size_t& place : written) std::swap(place, written[percent() % graph_steps]);
  Graph graph;
  for (std::size_t rank = 0; rank < graph_steps; ++rank) {
    const Role plain = rank >= 3 && percent() < 50 ? Role::forward : Role::undoable;
    graph.roles[written[rank]] = percent() < 25 ? Role::pivot : plain;
    for (std::size_t other = 0; other < graph_steps; ++other) {
      graph.after[written[rank]][written[other]] = percent() < (other < rank ? 75 : 1);
    }
  }
  return graph;
}

TEST_CASE("a random graph is accepted exactly if it keeps the rules") {
  std::size_t valid = 0;
  CHECK(rc::check([&] {
    for (int round = 0; round < 10; ++round) {
      const Graph graph = random_graph();
      const auto definition = compile(source_of(graph));
      RC_ASSERT(definition.has_value() == keeps_the_rules(graph));
      if (!definition) continue;
      ++valid;
      std::bitset<graph_steps> placed;
      for (const StepIndex step : (*definition)->order) {
        RC_ASSERT((graph.after[step] & ~placed).none());
        placed.set(step);
      }
      RC_ASSERT(placed.all());
    }
  }));
  CHECK(valid > 50);
}

}  // namespace
}  // namespace skald::definition
