#include "worker/dispatch/line.hpp"

#include <algorithm>
#include <array>

#include "common/log.hpp"
#include "common/text.hpp"

namespace skald::worker {
namespace {

// Whether it means something else on every machine.
bool is_local(std::string_view endpoint) {
  constexpr std::array beginnings{
      "ipc://", "tcp://127.", "tcp://localhost:", "tcp://[::1]:", "tcp://0.0.0.0:", "tcp://[::]:"};
  return std::ranges::any_of(beginnings, [&](std::string_view beginning) { return endpoint.starts_with(beginning); });
}

bool means_the_same_here(std::string_view endpoint, const Link& told_by) {
  return !is_local(endpoint) || is_local(told_by.endpoint());
}

// Two machines may each have an orchestrator that calls itself tcp://0.0.0.0:7400.
bool leads_to(const Link& link, const std::string& name) {
  const Link::Listing& listing = link.listing();
  return listing.own == name && means_the_same_here(name, link) && std::ranges::count(listing.all, name) < 2;
}

}  // namespace

Line::Line(std::size_t number, std::span<const std::string> endpoints, DealerOptions dealing)
    : number_{number}, dealing_{std::move(dealing)} {
  for (const std::string& endpoint : endpoints) {
    auto dealer = Dealer::connect(endpoint, dealing_);
    if (!dealer) throw std::invalid_argument{dealer.error().message};
    links_.emplace_back(std::move(*dealer), endpoint, number_, Link::Origin::given);
  }
}

std::size_t Line::takers() const {
  const auto takes = [](const Link& link) { return link.serves() && !link.retired(); };
  return std::max<std::size_t>(std::ranges::count_if(links_, takes), 1);
}

Link& Line::route(Link& link) {
  const auto serving = link.serves() ? links_.end() : std::ranges::find_if(links_, &Link::serves);
  return serving == links_.end() ? link : *serving;
}

void Line::hello_soon() {
  for (Link& link : links_) link.hello_soon();
}

void Line::follow_listings() {
  for (const Link& link : links_) {
    for (const std::string& endpoint : link.listing().all) {
      if (!reaches(endpoint) && links_.size() < most_links) discover(endpoint, link);
    }
  }
  for (Link& link : links_) {
    link.retire(is_redundant(link) || (link.origin() == Link::Origin::listed && !is_listed(link.endpoint())));
  }
}

bool Line::is_listed(const std::string& endpoint) const {
  return std::ranges::any_of(links_,
                             [&](const Link& link) { return std::ranges::contains(link.listing().all, endpoint); });
}

bool Line::reaches(const std::string& endpoint) const {
  return std::ranges::any_of(
      links_, [&](const Link& link) { return link.endpoint() == endpoint || link.listing().own == endpoint; });
}

// Of the links to one orchestrator, the first is used.
bool Line::is_redundant(const Link& link) const {
  const bool answered = leads_to(link, link.listing().own) && !link.listing().own.empty();
  if (!answered && link.origin() == Link::Origin::given) return false;
  const std::string& name = answered ? link.listing().own : link.endpoint();
  const auto is_to_it = [&](const Link& other) { return &other == &link || leads_to(other, name); };
  return &*std::ranges::find_if(links_, is_to_it) != &link;
}

void Line::discover(const std::string& endpoint, const Link& told_by) {
  Result<Dealer> dealer = refuse(Code::bad_request, "it is not for this machine");
  if (means_the_same_here(endpoint, told_by)) dealer = Dealer::connect(endpoint, dealing_);
  if (dealer) {
    links_.emplace_back(std::move(*dealer), endpoint, number_, Link::Origin::listed);
  } else if (number_ == 0 && !std::exchange(warned_, true)) {
    log::warning("{} lists the orchestrator {}, which cannot be reached from here; name it with --connect",
                 told_by.endpoint(), quote(endpoint));
  }
}

}  // namespace skald::worker
