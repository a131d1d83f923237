#include "mcp/client/transport/background.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include <csignal>
#include <cstdlib>
#include <thread>
#include <unistd.h>

namespace libagent::mcp {
namespace {

class Background {
 public:
  // Never destroyed: a host's static client may outlive any static of ours.
  static Background& instance() {
    static auto* const background = new Background;
    return *background;
  }

  static void stop_at_exit() {
    std::ignore = std::atexit([] { instance().stop(); });
  }

  asio::any_io_executor executor() { return context_.get_executor(); }

  void keep(const std::shared_ptr<Link>& link) {
    const std::scoped_lock lock(mutex_);
    if (links_.size() == links_.capacity()) std::erase_if(links_, [](const auto& weak) { return weak.expired(); });
    links_.push_back(link);
  }

 private:
  Background() {
    // The host's signals are not for this thread.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    thread_ = std::thread([this] { context_.run(); });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    stop_at_exit();
  }

  void stop() {
    // A forked process has no such thread, and the children are not its own.
    if (getpid() != owner_ || !thread_.joinable() || thread_.get_id() == std::this_thread::get_id()) return;
    std::vector<std::shared_ptr<Link>> open;
    {
      const std::scoped_lock lock(mutex_);
      for (const auto& weak : links_) {
        if (auto link = weak.lock()) open.push_back(std::move(link));
      }
    }
    for (const auto& link : open) link->close();
    const auto deadline = deadline_after(std::chrono::seconds(10));
    for (const auto& link : open) {
      while (!link->finished() && get_current_time() < deadline) std::this_thread::sleep_for(Duration(1));
    }
    context_.stop();
    thread_.join();
  }

  asio::io_context context_{1};
  asio::executor_work_guard<asio::io_context::executor_type> work_{context_.get_executor()};
  std::thread thread_;
  pid_t owner_ = getpid();
  std::mutex mutex_;
  std::vector<std::weak_ptr<Link>> links_;
};

}  // namespace

asio::any_io_executor background_executor() { return Background::instance().executor(); }

void close_at_exit(const std::shared_ptr<Link>& link, const ClientSettings& settings) {
  Background::instance().keep(link);
  // Exit handlers run in reverse, and the thread must stop before OpenSSL's, which may be newer than our first.
  static std::once_flag after_openssl;
  if (settings.url.tls) std::call_once(after_openssl, Background::stop_at_exit);
}

}  // namespace libagent::mcp
