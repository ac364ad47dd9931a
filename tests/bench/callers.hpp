// Makes the same requests through each interface. A call is timed from its arguments to its result, both in the
// interface's own form: msgpack, JSON text, a command's files and output, or a language's values.
#pragma once

#include "tests/bench/http_rig.hpp"

namespace skald::bench {

struct TimedReply {
  double milliseconds;
  Payload reply;
};

// A request is the protocol's start, status, list, define, signal or cancel. They are made one after another.
using Caller = std::vector<TimedReply>(HttpRig&, const std::vector<Payload>& requests);

Caller call_by_zeromq, call_by_client, call_by_http, call_by_command, call_by_python, call_by_node;

}  // namespace skald::bench
