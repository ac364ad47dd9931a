#include "worker/plugins/http/transport.hpp"

#include <array>
#include <stdexcept>

#include <curl/curl.h>

#include "common/limits.hpp"
#include "common/process.hpp"

namespace skald::http {
namespace {

constexpr std::size_t most_header_bytes = 256 * limits::kib;
constexpr std::chrono::seconds longest_idle{60};

void require(CURLcode code) {
  if (code != CURLE_OK) throw std::runtime_error{std::string{"libcurl: "} + curl_easy_strerror(code)};
}

template <typename T>
void set(CURL* handle, CURLoption option, T value) {
  require(curl_easy_setopt(handle, option, value));
}

// One call in progress.
struct Transfer {
  const Request& request;
  const std::function<bool()>& should_stop;
  Response response;
  std::size_t header_bytes = 0;

  static Transfer& of(void* self) { return *static_cast<Transfer*>(self); }

  static int on_sending(void* self, char*, char*, int, int) {
    ++of(self).response.sendings;
    return CURL_PREREQFUNC_OK;
  }

  static int on_progress(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    if (!of(self).should_stop()) return 0;
    of(self).response.trouble = "the call was stopped";
    return 1;
  }

  static std::size_t on_header(char* /*bytes*/, std::size_t /*one*/, std::size_t size, void* self) {
    Transfer& transfer = of(self);
    transfer.header_bytes += size;
    return transfer.header_bytes <= most_header_bytes ? size : transfer.overflow("headers are", most_header_bytes);
  }

  static std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
    Transfer& transfer = of(self);
    const std::size_t most = transfer.request.most_response_bytes;
    if (transfer.response.body.size() + size > most) return transfer.overflow("body is", most);
    transfer.response.body.append(bytes, size);
    return size;
  }

  std::size_t overflow(std::string_view what, std::size_t most) {
    response.trouble = fmt::format("the {} over the limit of {} bytes", what, most);
    return CURL_WRITEFUNC_ERROR;
  }
};

using HeaderList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

HeaderList header_list(const std::vector<std::string>& headers) {
  // An empty Expect saves a round trip before a large body.
  HeaderList list{curl_slist_append(nullptr, "Expect:"), curl_slist_free_all};
  for (const std::string& header : headers) {
    if (!list || curl_slist_append(list.get(), header.c_str()) == nullptr) throw std::bad_alloc{};
  }
  return list;
}

void set_trust(CURL* handle, const std::string& ca_file) {
  char* system_folder = nullptr;
  require(curl_easy_getinfo(handle, CURLINFO_CAPATH, &system_folder));
  if (!ca_file.empty()) {
    set(handle, CURLOPT_CAINFO, ca_file.c_str());
    set(handle, CURLOPT_CAPATH, nullptr);
  } else if (system_folder != nullptr) {
    // The folder is read on demand. The bundle of the same authorities would be parsed whole for each connection.
    set(handle, CURLOPT_CAINFO, nullptr);
  }
}

void set_request(CURL* handle, const Request& request) {
  set(handle, CURLOPT_URL, request.url.c_str());
  set(handle, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(handle, CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()));
  if (request.body) {
    set(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body->size()));
    set(handle, CURLOPT_POSTFIELDS, request.body->data());
  } else {
    set(handle, CURLOPT_HTTPGET, 1L);
  }
}

}  // namespace

void prepare_transport() {
  require(curl_global_init(CURL_GLOBAL_DEFAULT));
  allow_many_descriptors();  // Each call at once takes three.
}

Result<> check_url(const std::string& url) {
  if (!url.starts_with("http://") && !url.starts_with("https://")) {
    return refuse(Code::bad_request, "must begin with http:// or https://");
  }
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed{curl_url(), curl_url_cleanup};
  const CURLUcode problem = curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_DISALLOW_USER);
  if (problem == CURLUE_USER_NOT_ALLOWED) {
    return refuse(Code::bad_request, "cannot hold a user or password; give an Authorization header");
  }
  if (problem != CURLUE_OK) return refuse(Code::bad_request, "is not a URL: {}", curl_url_strerror(problem));
  return {};
}

std::string percent_encoded(std::string_view text) {
  if (text.empty()) return {};  // libcurl would look for a terminator.
  const std::unique_ptr<char, void (*)(void*)> encoded{
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free};
  if (!encoded) throw std::bad_alloc{};
  return encoded.get();
}

Response Connections::call(const Request& request, const std::function<bool()>& should_stop) {
  Transfer transfer{request, should_stop};
  const HeaderList headers = header_list(request.headers);
  std::array<char, CURL_ERROR_SIZE> complaint{};
  Handle handle = take();
  CURL* curl = handle.get();
  set_request(curl, request);
  set(curl, CURLOPT_HTTPHEADER, headers.get());
  set(curl, CURLOPT_ERRORBUFFER, complaint.data());
  for (const CURLoption data : {CURLOPT_PREREQDATA, CURLOPT_XFERINFODATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA}) {
    set(curl, data, &transfer);
  }
  set(curl, CURLOPT_NOPROGRESS, 0L);

  const CURLcode problem = curl_easy_perform(curl);

  // The handle outlives this call, and uses these two when it closes its connection.
  set(curl, CURLOPT_NOPROGRESS, 1L);
  set(curl, CURLOPT_ERRORBUFFER, nullptr);
  long status = 0;
  require(curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status));
  put_back(std::move(handle));

  Response& response = transfer.response;
  if (status >= 200) response.status = static_cast<int>(status);
  if (problem != CURLE_OK && response.trouble.empty()) {
    response.trouble = complaint.front() == '\0' ? curl_easy_strerror(problem) : complaint.data();
  }
  return std::move(response);
}

// libcurl's own defaults verify the certificate and its name, and follow no redirect.
Connections::Handle Connections::open() const {
  Handle handle{curl_easy_init(), curl_easy_cleanup};
  CURL* curl = handle.get();
  set(curl, CURLOPT_NOSIGNAL, 1L);
  set(curl, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(curl, CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  set(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  set(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
  // Both are set even if empty, or the environment would choose who sees the request.
  set(curl, CURLOPT_PROXY, access_.proxy.c_str());
  set(curl, CURLOPT_NOPROXY, "");
  set_trust(curl, access_.ca_file);
  if (!access_.client_certificate.empty()) set(curl, CURLOPT_SSLCERT, access_.client_certificate.c_str());
  if (!access_.client_key.empty()) set(curl, CURLOPT_SSLKEY, access_.client_key.c_str());
  set(curl, CURLOPT_KEYPASSWD, "");  // Or OpenSSL would ask the terminal.
  set(curl, CURLOPT_PREREQFUNCTION, Transfer::on_sending);
  set(curl, CURLOPT_XFERINFOFUNCTION, Transfer::on_progress);
  set(curl, CURLOPT_HEADERFUNCTION, Transfer::on_header);
  set(curl, CURLOPT_WRITEFUNCTION, Transfer::on_body);
  return handle;
}

// The one that was used last, so that what a burst opened falls idle.
Connections::Handle Connections::take() {
  if (const std::lock_guard lock{mutex_}; !idle_.empty()) {
    Handle handle = std::move(idle_.back().handle);
    idle_.pop_back();
    return handle;
  }
  return open();
}

void Connections::put_back(Handle handle) {
  std::vector<Idle> stale;  // Closed once the lock is released.
  const std::lock_guard lock{mutex_};
  const auto now = Clock::now();
  for (; !idle_.empty() && now - idle_.front().since > longest_idle; idle_.pop_front()) {
    stale.push_back(std::move(idle_.front()));
  }
  idle_.push_back({std::move(handle), now});
}

}  // namespace skald::http
