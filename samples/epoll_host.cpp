// A host whose event loop is epoll. The agent runs on one more thread, and an eventfd says when its next event is
// there. The host asks for one event at a time, so a host that falls behind slows the model's socket, and nothing piles
// up.

#include "support/demo_model.hpp"
#include "support/demo_tools.hpp"

#include <libagent/libagent.hpp>

#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

namespace asio = boost::asio;
using namespace libagent;

namespace {

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

/// A stream as a descriptor that any loop can watch; libuv would with `uv_poll_t`. Use it from the loop's thread.
class PollableStream {
 public:
  PollableStream(EventStream events, asio::any_io_executor executor)
      : events_(std::move(events)), executor_(std::move(executor)) {
    ask();
  }

  int descriptor() const { return slot_->signal; }

  /// When the descriptor is readable: whether there is something to take, since a loop may wake for nothing.
  bool ready() const {
    eventfd_t count = 0;
    return eventfd_read(slot_->signal, &count) == 0;
  }

  /// Once after each `ready`: the event, or nothing after the last. Throws the run's error.
  std::optional<Event> take() {
    auto event = std::exchange(slot_->next, {}).get_future().get();
    if (event) ask();
    return event;
  }

 private:
  // Shared with the completion, which may come after the stream is destroyed.
  struct Slot {
    Slot() = default;
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot() { close(signal); }

    int signal = checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    std::promise<std::optional<Event>> next;
  };

  void ask() {
    events_.async_next(executor_, [slot = slot_](const std::exception_ptr& error, std::optional<Event> event) {
      error ? slot->next.set_exception(error) : slot->next.set_value(std::move(event));
      eventfd_write(slot->signal, 1);
    });
  }

  EventStream events_;
  asio::any_io_executor executor_;
  std::shared_ptr<Slot> slot_ = std::make_shared<Slot>();
};

}  // namespace

int main() try {
  const FunctionCallingAgent agent(
      {.llm = samples::named_or_scripted_model(std::nullopt, {}), .tools = samples::demo_tools()});
  asio::thread_pool agent_thread(1);
  PollableStream stream(agent.stream(samples::demo_question), agent_thread.get_executor());

  const int loop = checked(epoll_create1(EPOLL_CLOEXEC));
  epoll_event interest{.events = EPOLLIN, .data = {.ptr = &stream}};
  checked(epoll_ctl(loop, EPOLL_CTL_ADD, stream.descriptor(), &interest));
  for (epoll_event ready{};;) {
    if (epoll_wait(loop, &ready, 1, -1) != 1) continue;
    auto& woken = *static_cast<PollableStream*>(ready.data.ptr);
    if (!woken.ready()) continue;
    const std::optional<Event> event = woken.take();
    if (!event) break;
    std::cout << step_line(*event);
  }
  close(loop);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
