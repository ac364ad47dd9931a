#include "common/redis_address.hpp"

#include <map>

#include <uriparser/Uri.h>

#include "common/names.hpp"
#include "common/redis_directory.hpp"
#include "common/redis_tls.hpp"

namespace skald::redis {
namespace {

enum class Form : std::uint8_t { server, socket, sentinel, cluster };

constexpr auto written_forms = names<Form>("redis://[user:password@]host:port[/db]", "unix:///path",
                                           "redis+sentinel://[user:password@]host:port,host:port/name[/db]",
                                           "redis+cluster://[user:password@]host:port,host:port");

std::unexpected<Error> malformed(Form form, std::string_view why) {
  return refuse(Code::bad_request, "{}; write {}", why, written_forms.of(form));
}

std::string_view view_of(const UriTextRangeA& range) { return {range.first, range.afterLast}; }

std::string unescaped(std::string_view part) {
  std::string text{part};
  text.resize(static_cast<std::size_t>(uriUnescapeInPlaceA(text.data()) - text.data()));
  return text;
}

// A URL with one host, taken apart.
struct Parts {
  Node node;
  std::string credentials;  // Still escaped.
  std::string path;
  std::map<std::string, std::string> options;

  std::string take(const std::string& option) {
    const auto found = options.extract(option);
    return found ? found.mapped() : "";
  }
};

Result<Parts> parts_of(const std::string& url, Form form) {
  UriUriA uri;
  const int status = uriParseSingleUriA(&uri, url.c_str(), nullptr);
  const std::unique_ptr<UriUriA, void (*)(UriUriA*)> owned{status == URI_SUCCESS ? &uri : nullptr, uriFreeUriMembersA};
  if (!owned || uri.fragment.first != nullptr) {
    return malformed(form, "not a URL (a character such as @, # or a space must be percent-encoded)");
  }
  Parts parts{{std::string{view_of(uri.hostText)}, form == Form::sentinel ? 26379 : 6379},
              std::string{view_of(uri.userInfo)}};
  if (form != Form::socket && parts.node.host.empty()) return malformed(form, "the URL has no host");
  if (const std::string_view port = view_of(uri.portText); !port.empty()) {
    const std::uint64_t number = number_in(port);
    if (number == 0 || number > UINT16_MAX) return malformed(form, "the port is not from 1 to 65535");
    parts.node.port = static_cast<int>(number);
  }
  for (const UriPathSegmentA* segment = uri.pathHead; segment != nullptr; segment = segment->next) {
    parts.path += '/' + unescaped(view_of(segment->text));
  }
  for (const std::string_view option : split(view_of(uri.query), '&')) {
    const std::size_t equals = std::min(option.find('='), option.size());
    if (equals + 1 >= option.size()) return malformed(form, "an option after the ? has no value");
    parts.options[unescaped(option.substr(0, equals))] = unescaped(option.substr(equals + 1));
  }
  return parts;
}

// A list of hosts is no URL, so each is parsed as if it stood there alone.
Result<Parts> parts_of(const std::string& url, Form form, std::vector<Node>& nodes) {
  const std::size_t authority = url.find("://") + 3;
  const std::size_t end = std::min(url.find_first_of("/?#", authority), url.size());
  const std::size_t at = url.rfind('@', end - 1);
  const std::size_t begin = at == std::string::npos ? authority : at + 1;
  Result<Parts> parts = malformed(form, "the URL has no host");
  if (begin == end) return parts_of(url, form);
  for (const std::string_view host : split(std::string_view{url}.substr(begin, end - begin), ',')) {
    parts = parts_of(url.substr(0, begin).append(host).append(url, end), form);
    if (!parts) break;
    nodes.push_back(parts->node);
  }
  return parts;
}

Result<> read_credentials(std::string_view credentials, Form form, Address& address) {
  const std::size_t colon = credentials.find(':');
  address.user = unescaped(credentials.substr(0, colon));
  if (colon != std::string_view::npos) address.password = unescaped(credentials.substr(colon + 1));
  if (colon == std::string_view::npos && !credentials.empty())
    return malformed(form, "a password needs a colon before it");
  return {};
}

Result<> read_place(Parts& parts, const std::vector<Node>& nodes, Form form, Address& address) {
  if (form == Form::socket) {
    if (!nodes.empty() || parts.path.empty()) return malformed(form, "a socket's path must begin with a slash");
    address.socket = parts.path;
    return {};
  }
  std::string rest = parts.path.empty() ? "" : parts.path.substr(1);
  if (form == Form::server) {
    if (nodes.size() > 1) return malformed(Form::cluster, "several hosts need redis+sentinel:// or redis+cluster://");
    address = address.of(nodes.front());
  } else if (form == Form::cluster) {
    if (!rest.empty() && rest != "0") return malformed(form, "a Cluster has no database but 0");
    rest.clear();
    address.tag = parts.take("tag");
    if (address.tag.find_first_of("{}*?[]\\") != std::string::npos)
      return malformed(form, "the tag has a brace or a wildcard");
    address.directory = std::make_shared<Directory>(address, nodes, "");
  } else {
    const std::string name = rest.substr(0, rest.find('/'));
    if (name.empty()) return malformed(form, "the URL lacks the name that the Sentinels have for the primary");
    rest.erase(0, name.size() + 1);
    const Address access{
        .user = parts.take("sentinel_username"), .password = parts.take("sentinel_password"), .tls = address.tls};
    address.directory = std::make_shared<Directory>(access, nodes, name);
  }
  address.database = rest;
  if (rest.find_first_not_of("0123456789") != std::string::npos) return malformed(form, "the database is not a number");
  return {};
}

Result<> read_tls(Parts& parts, Address& address) {
  return Tls::make({parts.take("ssl_ca_certs"), parts.take("ssl_certfile"), parts.take("ssl_keyfile")})
      .transform([&](std::shared_ptr<const Tls> tls) { address.tls = std::move(tls); });
}

}  // namespace

Node Node::from(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  return {std::string{text.substr(0, colon)}, static_cast<int>(number_in(text.substr(colon + 1)))};
}

std::string Node::shown() const { return fmt::format("{}:{}", host.contains(':') ? '[' + host + ']' : host, port); }

Result<Address> Address::parse(const std::string& url) {
  static const std::map<std::string, Form> schemes{{"redis", Form::server},
                                                   {"rediss", Form::server},
                                                   {"unix", Form::socket},
                                                   {"redis+sentinel", Form::sentinel},
                                                   {"rediss+sentinel", Form::sentinel},
                                                   {"redis+cluster", Form::cluster},
                                                   {"rediss+cluster", Form::cluster}};
  const auto scheme = schemes.find(url.substr(0, url.find("://")));
  if (scheme == schemes.end() || scheme->first == url) {
    return malformed(Form::server, "the URL's scheme is not redis, rediss, redis+sentinel, redis+cluster or unix");
  }
  const Form form = scheme->second;
  std::vector<Node> nodes;
  Result<Parts> parts = parts_of(url, form, nodes);
  if (!parts) return std::unexpected{parts.error()};
  Address address;
  return read_credentials(parts->credentials, form, address)
      .and_then([&] { return url.starts_with("rediss") ? read_tls(*parts, address) : Result<>{}; })
      .and_then([&] { return read_place(*parts, nodes, form, address); })
      .and_then([&]() -> Result<Address> {
        if (parts->options.empty()) return address;
        return refuse(Code::bad_request,
                      "the URL has an unknown option after its ?; rediss takes ssl_ca_certs, ssl_certfile and "
                      "ssl_keyfile, +sentinel takes sentinel_username and sentinel_password, and +cluster takes tag");
      });
}

std::string Address::shown() const {
  if (!socket.empty()) return "unix://" + socket;
  return fmt::format("{}{}{}{}", tls ? "rediss" : "redis",
                     directory ? directory->shown() : "://" + Node{host, port}.shown(), database.empty() ? "" : "/",
                     database);
}

bool Address::is_cluster() const { return directory && directory->is_cluster(); }

Address Address::of(const Node& node) const {
  Address one = *this;
  one.host = node.host;
  one.port = node.port;
  one.socket.clear();
  one.directory.reset();
  return one;
}

}  // namespace skald::redis
