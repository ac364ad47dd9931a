#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <stdexcept>
#include <thread>
#include <vector>

namespace skald::barrier {

// Connections to one server, opened when needed and lent to one thread at a time.
template <typename Connection>
class Connections {
 public:
  using Step = std::function<void(Connection&)>;

  // Opens the first, so that a wrong address shows at once.
  Connections(std::size_t most, std::function<std::unique_ptr<Connection>()> open)
      : most_{most}, open_{std::move(open)} {
    if (most == 0) throw std::invalid_argument{"`connections` must be at least 1"};
    idle_.push_back(open_());
  }

  // Runs `begin`, which must be harmless to repeat, and then `work`. If that throws, the connection is in an unknown
  // state and is closed, which also ends its transaction.
  void lend(const Step& begin, const Step& work) {
    const Turn turn{*this};
    std::unique_ptr<Connection> connection = revive(begin);
    if (!connection) begin(*(connection = open_()));
    work(*connection);
    const std::lock_guard lock{mutex_};
    idle_.push_back(std::move(connection));
  }

 private:
  class Turn {
   public:
    explicit Turn(Connections& owner) : owner_{owner} {
      std::unique_lock lock{owner.mutex_};
      if (owner.borrowers_.contains(std::this_thread::get_id())) {
        throw std::logic_error{"a transaction cannot begin inside another"};
      }
      owner.returned_.wait(lock, [&] { return owner.borrowers_.size() < owner.most_; });
      owner.borrowers_.insert(std::this_thread::get_id());
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      const std::lock_guard lock{owner_.mutex_};
      owner_.borrowers_.erase(std::this_thread::get_id());
      owner_.returned_.notify_one();
    }

   private:
    Connections& owner_;
  };

  // An idle connection on which `begin` has worked. That the server has closed one meanwhile costs no attempt.
  std::unique_ptr<Connection> revive(const Step& begin) {
    std::unique_lock lock{mutex_};
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    try {
      begin(*connection);
      return connection;
    } catch (const std::runtime_error&) {
      return nullptr;
    }
  }

  std::size_t most_;
  std::function<std::unique_ptr<Connection>()> open_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::set<std::thread::id> borrowers_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace skald::barrier
