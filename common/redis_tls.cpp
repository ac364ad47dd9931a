#include "common/redis_tls.hpp"

#include <hiredis.h>
#include <hiredis_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "common/redis.hpp"

namespace skald::redis {
namespace {

// Sessions are set up here, because those that hiredis makes do not check the host's name.
class OpenSsl final : public Tls {
 public:
  Result<> load(const Files& files) {
    if (!settings_) throw std::bad_alloc{};
    SSL_CTX* const settings = settings_.get();
    SSL_CTX_set_min_proto_version(settings, TLS1_2_VERSION);
    SSL_CTX_set_verify(settings, SSL_VERIFY_PEER, nullptr);
    const int trusts = files.authorities.empty()
                           ? SSL_CTX_set_default_verify_paths(settings)
                           : SSL_CTX_load_verify_locations(settings, files.authorities.c_str(), nullptr);
    if (trusts != 1) return refuse(Code::bad_request, "ssl_ca_certs is not a readable file of PEM certificates");
    if (files.certificate.empty() && files.key.empty()) return {};
    if (SSL_CTX_use_certificate_chain_file(settings, files.certificate.c_str()) != 1) {
      return refuse(Code::bad_request, "ssl_certfile is not a readable PEM certificate");
    }
    const std::string& key = files.key.empty() ? files.certificate : files.key;
    if (SSL_CTX_use_PrivateKey_file(settings, key.c_str(), SSL_FILETYPE_PEM) != 1) {
      return refuse(Code::bad_request, "ssl_keyfile is not the readable PEM key of ssl_certfile");
    }
    return {};
  }

  void shake_hands(redisContext& context, const std::string& host) const override {
    ERR_clear_error();
    std::unique_ptr<SSL, void (*)(SSL*)> session{SSL_new(settings_.get()), SSL_free};
    if (!session) throw std::bad_alloc{};
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session.get()), host.c_str()) != 1) {
      if (SSL_set1_host(session.get(), host.c_str()) != 1) throw Failure{"TLS: the host's name is not valid", false};
      SSL_set_tlsext_host_name(session.get(), host.c_str());
    }
    if (redisInitiateSSL(&context, session.get()) == REDIS_OK) {
      const bool finished = SSL_is_init_finished(session.release()) == 1;  // It is hiredis's now.
      if (finished) return;
      throw Failure{"TLS: no handshake in time; is that port for TLS?", true};
    }
    const long verdict = SSL_get_verify_result(session.get());
    if (verdict == X509_V_OK) throw Failure{fmt::format("TLS: {}", context.errstr), true};
    throw Failure{fmt::format("TLS: the certificate of {} is refused: {}; it must name that host, and come from an "
                              "authority of the system's or in ssl_ca_certs",
                              host, X509_verify_cert_error_string(verdict)),
                  false};
  }

 private:
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> settings_{SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
};

}  // namespace

Result<std::shared_ptr<const Tls>> Tls::make(const Files& files) {
  const auto tls = std::make_shared<OpenSsl>();
  return tls->load(files).transform([&]() -> std::shared_ptr<const Tls> { return tls; });
}

}  // namespace skald::redis
