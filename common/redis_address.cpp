#include <charconv>

#include <uriparser/Uri.h>

#include "common/redis.hpp"

namespace skald::redis {
namespace {

std::string_view view_of(const UriTextRangeA& range) { return {range.first, range.afterLast}; }

std::string unescaped(std::string_view part) {
  std::string text{part};
  text.resize(static_cast<std::size_t>(uriUnescapeInPlaceA(text.data()) - text.data()));
  return text;
}

std::string path_of(const UriUriA& uri) {
  std::string path;
  for (const UriPathSegmentA* segment = uri.pathHead; segment != nullptr; segment = segment->next) {
    path += '/' + unescaped(view_of(segment->text));
  }
  return path;
}

tl::unexpected<Error> malformed(std::string_view why) {
  return refuse(Code::bad_request, "{}; write redis://[user:password@]host:port[/db] or unix:///path", why);
}

}  // namespace

Result<Address> Address::parse(const std::string& url) {
  UriUriA uri;
  if (uriParseSingleUriA(&uri, url.c_str(), nullptr) != URI_SUCCESS) {
    return malformed("not a URL (a character such as @, # or a space must be percent-encoded)");
  }
  const std::unique_ptr<UriUriA, void (*)(UriUriA*)> owned{&uri, uriFreeUriMembersA};
  const std::string_view scheme = view_of(uri.scheme);
  if (scheme == "rediss") return refuse(Code::bad_request, "TLS is not supported; connect through a local TLS proxy");
  if (scheme != "redis" && scheme != "unix") return malformed("the URL's scheme is not redis or unix");
  if (uri.query.first != nullptr || uri.fragment.first != nullptr) return malformed("the URL has a ? or a #");

  Address address;
  address.host = view_of(uri.hostText);
  const std::string_view credentials = view_of(uri.userInfo);
  const std::size_t colon = credentials.find(':');
  address.user = unescaped(credentials.substr(0, colon));
  if (colon != std::string_view::npos) address.password = unescaped(credentials.substr(colon + 1));
  if (colon == std::string_view::npos && !credentials.empty()) return malformed("a password needs a colon before it");

  const std::string path = path_of(uri);
  if (scheme == "unix") {
    if (!address.host.empty() || path.empty()) return malformed("a socket's path must begin with a slash");
    address.socket = path;
    return address;
  }
  if (address.host.empty()) return malformed("the URL has no host");
  if (const std::string_view port = view_of(uri.portText); !port.empty()) {
    std::uint16_t number = 0;
    std::from_chars(port.begin(), port.end(), number);
    if (number == 0) return malformed("the port is not from 1 to 65535");
    address.port = number;
  }
  if (!path.empty()) address.database = path.substr(1);
  if (address.database.find_first_not_of("0123456789") != std::string::npos) {
    return malformed("the database is not a number");
  }
  return address;
}

std::string Address::shown() const {
  if (!socket.empty()) return "unix://" + socket;
  const std::string place = host.find(':') == std::string::npos ? host : '[' + host + ']';
  return fmt::format("redis://{}:{}{}{}", place, port, database.empty() ? "" : "/", database);
}

}  // namespace skald::redis
