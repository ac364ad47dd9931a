// Replies, as the types of skald/summary.hpp.
#pragma once

#include <skald/summary.hpp>

#include "common/error.hpp"
#include "common/value.hpp"

namespace skald::client {

// Each throws BadData: call it through reading().
Summary summary_in(const Data& reply);
SagaStatus status_in(const Data& reply);
// What `start` would have said, given the reply to a `status` that carried on its wait.
Summary start_summary_in(const Data& reply, bool existing);

// A reply without its envelope.
Payload fields_in(const Data& reply);

template <typename Members>
View<Members> view_in(const Data& reply) {
  return {reply.as<Members>(), fields_in(reply)};
}

// For and_then() on a reply.
template <typename Read>
auto reading(Read read) {
  return [read](const std::string& reply) -> Result<std::invoke_result_t<Read, Data>> {
    try {
      return read(Data{reply, "reply"});
    } catch (const BadData& problem) {
      return refuse(Code::bad_request, "the orchestrator's reply makes no sense: {}", problem.what());
    }
  };
}

}  // namespace skald::client
