// Every limit that users can meet, with its reason. docs/protocol.md lists them.
#pragma once

#include <chrono>
#include <cstddef>

namespace skald::limits {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

// An input, output or signal's data, as msgpack. Each is copied into commits and commands.
inline constexpr std::size_t payload_bytes = 4 * mib;
// Lists and maps inside one another. Readers in most languages recurse.
inline constexpr std::size_t nesting = 64;
// An id, lock, or name of a saga, step, signal or handler. Ids travel in every token.
inline constexpr std::size_t name_bytes = 256;
// `meta` is copied into every command.
inline constexpr std::size_t meta_bytes = 64 * kib;
// A handler's message or an operator's reason is cut to this, because the history keeps many.
inline constexpr std::size_t message_bytes = 2 * kib;
// All that one saga stores. It is rewritten whole when it is checkpointed and when it ends.
inline constexpr std::size_t saga_bytes = 64 * mib;
// A key file or allow-list, which has room for some 15,000 keys. The list is read twice a second.
inline constexpr std::size_t key_file_bytes = 1 * mib;

// A definition's text, and its keys and values with aliases written out. It is compiled again on every start-up.
inline constexpr std::size_t definition_bytes = 1 * mib;
inline constexpr std::size_t definition_values = 250'000;
// Brackets or operations, one on another, in one `${...}`. Parsing and evaluation recurse.
inline constexpr std::size_t expression_depth = 128;
// What one evaluation may copy and compare. Other sagas wait meanwhile.
inline constexpr std::size_t expression_work_bytes = 32 * mib;
// What all the steps and items that one input begins may walk, copy and compare. Past it, the rest begin in a later
// turn.
inline constexpr std::size_t work_bytes_per_input = 4 * mib;
inline constexpr std::size_t steps = 1'000;
inline constexpr std::size_t each_items = 10'000;
// Over all steps of one saga, since each is tracked in memory.
inline constexpr std::size_t saga_items = 100'000;
// Keeps every sum of times far from overflow.
inline constexpr std::chrono::days duration{36'500};

// ZeroMQ closes a connection that sends a larger frame.
inline constexpr std::size_t frame_bytes = 64 * mib;
// Requests in one frame, and entries in one list of a `hello`. Other connections wait while they are applied.
inline constexpr std::size_t batch_requests = 100'000;
// Replies that a connection has not read, and again its requests that have not been answered.
inline constexpr std::size_t connection_backlog_bytes = 32 * mib;
// Unread replies over all connections. Past it, only connections that keep up are served.
inline constexpr std::size_t total_backlog_bytes = 256 * mib;
// Held `wait` replies. ZeroMQ does not say when a client leaves, so the oldest make room.
inline constexpr std::size_t waiters = 1'000'000;
inline constexpr std::size_t waiter_ref_bytes = 64 * mib;
inline constexpr std::size_t subscriptions = 10'000;
// Summaries in one page of `list`.
inline constexpr std::size_t page_sagas = 1'000;
// A page ends early past this, since summaries hold outputs.
inline constexpr std::size_t page_bytes = 8 * mib;
// Each takes its owner two threads and two connections to Redis, and is asked for every page of a `list`.
inline constexpr std::size_t partitions = 128;

// Events that lead one to another. Declared cycles are refused, so this stops those that pass through outside programs.
inline constexpr std::size_t hops = 64;
// What a worker reads ahead for one subscriber, with events in backoff and those behind them in their flows.
// Large ones of these are left in Redis, and do not count among the bytes.
inline constexpr std::size_t held_events = 100'000;
inline constexpr std::size_t held_event_bytes = 128 * mib;
// What one answer emits as it is stored, where each event has a copy of the meta.
inline constexpr std::size_t emitted_bytes = 64 * mib;
// Handlers wait while so much that they emitted is not on its way to Redis, which refuses a command over 1 GiB.
inline constexpr std::size_t unsent_event_bytes = 16 * mib;
// Events and notes in one trace, and the bytes of a trace or of a page of dead letters or stalled flows.
inline constexpr std::size_t trace_records = 10'000;
inline constexpr std::size_t listing_bytes = 32 * mib;
// Dead letters or stalled flows in one page.
inline constexpr std::size_t page_events = 1'000;

// A full payload as JSON, with room for base64 and escapes. Other HTTP clients wait while it is parsed.
inline constexpr std::size_t http_body_bytes = 16 * mib;
// The request line and headers. It is held before anyone has shown a token.
inline constexpr std::size_t http_header_bytes = 16 * kib;
// Requests in one /v1/batch. Their replies are all held until the last one comes.
inline constexpr std::size_t http_batch_requests = 10'000;
// The default of --http-connections. Each may hold a header.
inline constexpr std::size_t http_connections = 10'000;
// Requests about events that wait for their turn. One thread serves them all.
inline constexpr std::size_t http_event_requests = 256;
// Changes that a WebSocket has not read.
inline constexpr std::size_t http_feed_bytes = 8 * mib;

}  // namespace skald::limits
