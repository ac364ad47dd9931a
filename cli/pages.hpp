// Sagas and the system around them, laid out for people. Each function returns whole lines.
#pragma once

#include <span>

#include <skald/client.hpp>

namespace skald::cli {

// The one thing most worth knowing about a saga, on part of a line.
std::string note_on(const Summary& summary);

std::string summary_page(const Summary& summary);
// With at most the last `events` of its history.
std::string status_page(const SagaStatus& status, std::size_t events);
std::string timeline(const SagaStatus& status, std::size_t events = SIZE_MAX, std::string_view indent = {});
std::string list_page(std::span<const Summary> sagas);

// The orchestrator tells of connections, and one worker may have several.
std::vector<Stats::Worker> workers_in(const Stats& stats);
// With `earlier` figures, it shows rates too.
std::string stats_page(const Stats& stats, const Stats* earlier = nullptr);
std::string workers_page(const Stats& stats);
std::string troubles_page(const Troubles& troubles);
std::string definitions_page(const Definitions& definitions);
std::string health_page(const View<Health>& health);

}  // namespace skald::cli
