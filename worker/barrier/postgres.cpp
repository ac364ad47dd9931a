// The PostgreSQL driver: a pool of libpq connections, each with its prepared statements.
#include <array>
#include <charconv>
#include <map>

#include <libpq-fe.h>
#include <skald/postgres.hpp>

#include "common/text.hpp"
#include "common/value.hpp"
#include "common/writer.hpp"
#include "worker/barrier/connections.hpp"
#include "worker/barrier/statements.hpp"

namespace skald {
namespace {

// Programs have few statements, unless they build them from data.
constexpr std::size_t prepared_statements = 256;

// From the server's pg_type.dat. They never change.
enum TypeId : Oid {
  boolean = 16,
  bytea = 17,
  int8 = 20,
  int2 = 21,
  int4 = 23,
  float4 = 700,
  float8 = 701,
  numeric = 1700
};

struct Free {
  void operator()(PGconn* connection) const { PQfinish(connection); }
  void operator()(PGresult* result) const { PQclear(result); }
  void operator()(PQconninfoOption* options) const { PQconninfoFree(options); }
  void operator()(unsigned char* bytes) const { PQfreemem(bytes); }
};
template <typename T>
using Owned = std::unique_ptr<T, Free>;

[[noreturn]] void fail(std::string_view problem) {
  throw std::runtime_error{"PostgreSQL: " + printable(problem.substr(0, problem.find('\n')))};
}

// libpq's own complaints quote the URL. And it reads part of a password with a bare @ or / as a host, port or database,
// which its later errors name.
void check_url(const std::string& url) {
  const Owned<PQconninfoOption> options{PQconninfoParse(url.c_str(), nullptr)};
  bool sound = options && !url.empty();
  for (const PQconninfoOption* option = options.get(); sound && option->keyword != nullptr; ++option) {
    const std::string_view name = option->keyword;
    if (option->val == nullptr || (name != "host" && name != "port" && name != "dbname")) continue;
    sound = !std::string_view{option->val}.contains('@');
  }
  if (sound) return;
  throw std::invalid_argument{
      "the PostgreSQL URL is malformed; write postgresql://user:password@host:port/database, and percent-encode any "
      "@, / or % in the password"};
}

// Values as libpq takes them. The server infers each one's type from where it stands.
class Parameters {
 public:
  explicit Parameters(const Data& list) {
    const Children<Value> elements = Value::trusted(list.bytes()).elements();
    storage_.reserve(elements.size());
    for (const Value value : elements) {
      const std::string& bytes = storage_.emplace_back(spelled(value));
      values.push_back(value.is_nil() ? nullptr : bytes.c_str());
      lengths.push_back(static_cast<int>(bytes.size()));
      binary.push_back(value.type() == Type::binary ? 1 : 0);
    }
  }

  std::vector<const char*> values;
  std::vector<int> lengths;
  std::vector<int> binary;

 private:
  [[nodiscard]] std::string spelled(Value value) const {
    if (value.is_nil()) return {};
    if (value.type() == Type::floating) return fmt::format("{}", *value.number());
    if (const auto truth = value.boolean()) return *truth ? "1" : "0";
    if (const auto integer = value.integer()) return std::to_string(*integer);
    if (const auto natural = value.natural()) return std::to_string(*natural);
    if (const auto bytes = value.binary()) return std::string{*bytes};
    if (const auto text = value.text(); text && !text->contains('\0')) return std::string{*text};
    throw std::invalid_argument{
        fmt::format("the parameter ${} is {} that PostgreSQL cannot hold", values.size() + 1, describe(value.type()))};
  }

  std::vector<std::string> storage_;
};

template <typename Number>
void write_number(Writer out, std::string_view text) {
  Number number{};
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
  problem == std::errc{} && end == text.end() ? out.write(number) : out.write(text);
}

void write_bytea(Writer out, const char* escaped) {
  std::size_t size = 0;
  const Owned<unsigned char> bytes{PQunescapeBytea(reinterpret_cast<const unsigned char*>(escaped), &size)};
  if (!bytes) throw std::bad_alloc{};
  out.binary({reinterpret_cast<const char*>(bytes.get()), size});
}

void write_cell(Writer out, const PGresult* result, int row, int column) {
  if (PQgetisnull(result, row, column) != 0) return out.nil();
  const std::string_view text{PQgetvalue(result, row, column),
                              static_cast<std::size_t>(PQgetlength(result, row, column))};
  switch (PQftype(result, column)) {
    case boolean: return out.write(text == "t");
    case bytea: return write_bytea(out, text.data());
    case int2:
    case int4:
    case int8:
    case numeric: return write_number<std::int64_t>(out, text);  // A fraction stays text, and so exact.
    case float4:
    case float8: return write_number<double>(out, text);
    default: return out.write(text);
  }
}

std::int64_t rows_changed(PGresult* result) {
  const std::string_view tag = PQcmdStatus(result);
  const std::string_view verb = tag.substr(0, tag.find(' '));
  const bool writes = verb == "INSERT" || verb == "UPDATE" || verb == "DELETE" || verb == "MERGE";
  return writes ? std::stoll(PQcmdTuples(result)) : 0;
}

class Session final : public Transaction {
 public:
  Session(const std::string& url, const PostgresOptions& options) {
    // The URL overrides what stands before it. These make a dead server known in seconds, not hours.
    const std::array names{
        "connect_timeout",           "keepalives_idle", "keepalives_interval", "tcp_user_timeout",
        "fallback_application_name", "dbname",          "client_encoding",     static_cast<const char*>(nullptr)};
    const std::array values{"5", "10", "2", "20000", "skald", url.c_str(), "UTF8"};
    connection_.reset(PQconnectdbParams(names.data(), values.data(), 1));
    if (PQstatus(connection_.get()) != CONNECTION_OK) fail(PQerrorMessage(connection_.get()));
    PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
    // Such a database stores any bytes, but would fail a whole query rather than give them out as UTF-8.
    if (first<std::string>("SHOW server_encoding") == "SQL_ASCII") control("SET client_encoding = SQL_ASCII");

    const barrier::Statements statements = barrier::statements_in("postgres");
    commit_ = fmt::format("{}; COMMIT", statements["disarm"]);
    begin_ = fmt::format("BEGIN; SET LOCAL lock_timeout = {}; SET LOCAL idle_in_transaction_session_timeout = {}; {}",
                         options.lock_timeout.count(), options.idle_timeout.count(), statements["arm"]);
    // Any other setting than `off` waits for the disk, and perhaps for replicas too.
    if (options.durable == (first<std::string>("SHOW synchronous_commit") == "off")) {
      begin_ += fmt::format("; SET LOCAL synchronous_commit = {}", options.durable);
    }
  }

  void begin() {
    control(begin_);
    begun_ = true;
  }

  void end(bool keep) {
    check_still_open();
    begun_ = false;
    control(keep ? std::string_view{commit_} : "ROLLBACK");
  }

 private:
  Effect run(std::string_view sql, const Data& parameters) override {
    if (sql.contains('\0')) throw std::invalid_argument{"the SQL holds a zero byte"};
    check_still_open();
    const Parameters bound{parameters};
    // Several statements cannot be prepared, or have parameters.
    if (bound.values.empty() && sql.contains(';')) return control(sql);
    return collect(PQsendQueryPrepared(connection_.get(), prepare(sql), static_cast<int>(bound.values.size()),
                                       bound.values.data(), bound.lengths.data(), bound.binary.data(), 0));
  }

  Effect control(std::string_view sql) { return collect(PQsendQuery(connection_.get(), std::string{sql}.c_str())); }

  // Returns the statement's name. Once there are too many, the rest take turns at having none.
  const char* prepare(std::string_view sql) {
    if (const auto found = names_.find(sql); found != names_.end()) return found->second.c_str();
    const std::string name = names_.size() < prepared_statements ? fmt::format("skald_{}", names_.size()) : "";
    collect(PQsendPrepare(connection_.get(), name.c_str(), std::string{sql}.c_str(), 0, nullptr));
    return name.empty() ? "" : names_.emplace(sql, name).first->second.c_str();
  }

  Effect collect(int sent) {
    if (sent == 0) fail(PQerrorMessage(connection_.get()));
    Effect effect;
    std::optional<std::string> problem;
    while (const Owned<PGresult> result{PQgetResult(connection_.get())}) {
      const ExecStatusType status = PQresultStatus(result.get());
      if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) fail("COPY to or from the client is not supported");
      if (status != PGRES_FATAL_ERROR) {
        gather(result.get(), effect);
      } else if (!problem) {
        // Not the details, which quote rows.
        const char* primary = PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY);
        problem = primary != nullptr ? primary : PQresultErrorMessage(result.get());
      }
    }
    check_still_open();
    if (problem) fail(*problem);
    return effect;
  }

  static void gather(PGresult* result, Effect& effect) {
    effect.changed += rows_changed(result);
    for (int row = 0; row < PQntuples(result); ++row) {
      MapWriter cells{effect.rows.emplace_back()};
      for (int column = 0; column < PQnfields(result); ++column) {
        write_cell(cells.key(PQfname(result, column)), result, row, column);
      }
    }
  }

  void check_still_open() const {
    if (begun_ && PQtransactionStatus(connection_.get()) == PQTRANS_IDLE) {
      fail("a handler may not begin, commit or roll back its transaction");
    }
  }

  Owned<PGconn> connection_;
  std::string begin_;
  std::string commit_;
  bool begun_ = false;
  std::map<std::string, std::string, std::less<>> names_;
};

class Postgres final : public Database {
 public:
  Postgres(const std::string& url, const PostgresOptions& options)
      : sessions_{options.connections, [=] { return std::make_unique<Session>(url, options); }} {}

  [[nodiscard]] std::string_view dialect() const override { return "postgres"; }

  void transact(const std::function<bool(Transaction&)>& work) override {
    sessions_.lend(&Session::begin, [&](Session& session) { session.end(work(session)); });
  }

  void peek(const std::function<void(Transaction&)>& query) override {
    sessions_.lend(query, [](Session&) {});
  }

 private:
  barrier::Connections<Session> sessions_;
};

}  // namespace

std::shared_ptr<Database> v1::postgres(const std::string& url, const PostgresOptions& options) {
  check_url(url);
  return std::make_shared<Postgres>(url, options);
}

}  // namespace skald
