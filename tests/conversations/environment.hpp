#pragma once

#include "conversations/conversation.hpp"
#include "support/protocols.hpp"

#include <libagent/net/http_server.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

namespace libagent::testing::conversations {

/// What all conversations share: the server, the models with their connections, and the stores. The server and its
/// clients use one `io_context` on the calling thread, so a fault occurs at an exact point of a run.
class Environment {
 public:
  Environment();
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  /// Stops the server, and waits for its connections to close.
  ~Environment();

  /// The server answers for `conversation`, which may be null, from now on.
  void set_conversation(Conversation* conversation) { conversation_ = conversation; }
  /// Returns a model that speaks the protocol `protocol_offset` after that of the conversation's current turn.
  LLM make_model(Conversation& conversation, std::size_t protocol_offset);
  /// Opens a SQL store on first use.
  Memory get_store(StoreKind kind);
  std::size_t make_unique_id() { return ++last_id_; }

  asio::any_io_executor get_executor() { return io_context_.get_executor(); }

  /// Calls `initiate` with a completion handler, and runs the event loop until that is called. Returns the handler's
  /// result, or throws its exception.
  template <class Result>
  Result wait_for_completion(const auto& initiate) {
    std::exception_ptr error;
    Result result{};
    initiate([&](std::exception_ptr thrown, auto... value) {
      error = std::move(thrown);
      result = Result{std::move(value)...};
      io_context_.stop();
    });
    io_context_.restart();
    io_context_.run();
    if (error) std::rethrow_exception(error);
    return result;
  }

  template <class T>
  auto wait_for(asio::awaitable<T> operation) {
    return wait_for_completion<std::conditional_t<std::is_void_v<T>, std::monostate, T>>(
        [&](auto handler) { asio::co_spawn(io_context_, std::move(operation), std::move(handler)); });
  }

 private:
  asio::awaitable<void> serve_request(const IncomingRequest& request, Responder& responder);
  ServerReply make_response(const IncomingRequest& request);

  asio::io_context io_context_{1};
  HttpServer server_;
  std::vector<LLM> buffered_models_;  // By `Protocol`.
  std::vector<LLM> streamed_models_;
  TemporaryDirectory sqlite_directory_;
  Memory sqlite_store_;
  Memory postgresql_store_;
  Conversation* conversation_ = nullptr;
  std::size_t last_id_ = 0;
};

}  // namespace libagent::testing::conversations
