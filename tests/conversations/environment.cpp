#include "conversations/environment.hpp"

#include "conversations/model.hpp"
#include "support/postgres_server.hpp"

#include <libagent/store/in_memory.hpp>
#include <libagent/store/postgresql.hpp>
#include <libagent/store/sqlite.hpp>

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>

namespace libagent::testing::conversations {
namespace {

// It is below the hooks, so it receives the deltas that `after_model` withholds from a listener.
class CancellingObserver final : public ForwardingObserver {
 public:
  CancellingObserver(ReplyObserver& next, Conversation& conversation)
      : ForwardingObserver(next), conversation_(conversation) {}

  void on_text(std::string_view delta) override {
    ForwardingObserver::on_text(delta);
    if (conversation_.get_turn_script().fault == FaultKind::cancel_in_stream &&
        delta == format_marker(MarkerKind::partial, conversation_.turn_index)) {
      conversation_.cancel_attempt();
    }
  }

 private:
  Conversation& conversation_;
};

class ConversationModel final : public BaseLLM {
 public:
  ConversationModel(Conversation& conversation, const std::vector<LLM>& models, std::size_t protocol_offset)
      : conversation_(conversation), models_(models), protocol_offset_(protocol_offset) {}

  std::string name() const override { return get_model().name(); }

  asio::awaitable<Reply> complete(const Request& request, ReplyObserver& observer) override {
    Request tagged = request;
    tagged.settings.extra_body[attempt_id_key] = conversation_.attempt.id;
    CancellingObserver cancelling(observer, conversation_);
    co_return co_await get_model().complete(tagged, cancelling);
  }

 private:
  const LLM& get_model() const {
    const auto index = static_cast<std::size_t>(conversation_.get_turn_script().protocol) + protocol_offset_;
    return models_[index % models_.size()];
  }

  Conversation& conversation_;
  const std::vector<LLM>& models_;
  std::size_t protocol_offset_;
};

}  // namespace

Environment::Environment()
    : server_(get_executor(), {.idle_timeout = 1h}, std::bind_front(&Environment::serve_request, this)) {
  asio::co_spawn(io_context_, server_.run(), [this](const std::exception_ptr& error) {
    EXPECT_FALSE(error);
    io_context_.stop();
  });
  for (const Protocol protocol : all_protocols) {
    LLMOptions options{.base_url = server_.url() + "/" + std::to_string(static_cast<int>(protocol)),
                       .api_key = test_key,
                       .retry = {.max_retries = 1, .initial_delay = 0ms}};
    streamed_models_.push_back(make_llm(spec_of(protocol), options));
    options.stream = false;
    buffered_models_.push_back(make_llm(spec_of(protocol), options));
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): an exception from the event loop should end the test program.
Environment::~Environment() {
  server_.stop();
  io_context_.restart();
  io_context_.run();
}

LLM Environment::make_model(Conversation& conversation, std::size_t protocol_offset) {
  const auto& models = conversation.script.is_streamed ? streamed_models_ : buffered_models_;
  return std::make_shared<ConversationModel>(conversation, models, protocol_offset);
}

Memory Environment::get_store(StoreKind kind) {
  if (kind == StoreKind::in_memory) return make_in_memory_store();
  Memory& store = kind == StoreKind::sqlite ? sqlite_store_ : postgresql_store_;
  if (!store) {
    store = kind == StoreKind::sqlite ? open_sqlite_store(sqlite_directory_ / "store.db")
                                      : open_postgresql_store(PostgresServer::shared().fresh_database());
  }
  return store;
}

ServerReply Environment::make_response(const IncomingRequest& request) {
  json::monotonic_resource resource(4 * request.body.size());
  const json::value body = json::parse(request.body, &resource);
  const auto attempt_id = static_cast<std::size_t>(JsonView(body)[attempt_id_key].count());
  if (conversation_ == nullptr || attempt_id != conversation_->attempt.id || conversation_->attempt.is_killed)
    return {.ending = Ending::stall};
  const auto protocol = static_cast<Protocol>(request.target.at(1) - '0');
  return answer_request(*conversation_, protocol, body, request.body);
}

asio::awaitable<void> Environment::serve_request(const IncomingRequest& request, Responder& responder) {
  const ServerReply response = make_response(request);
  if (response.ending == Ending::clean) {
    responder.send(response.status, response.headers, response.body);
    co_return;
  }
  if (!response.body.empty()) {
    responder.start(response.status, response.headers);
    responder.queue(response.body);
  }
  // The server cancels this wait when the client disconnects.
  if (response.ending == Ending::stall) co_await sleep_for(Duration::max());
  throw std::runtime_error("the server closes the connection without ending the stream");
}

}  // namespace libagent::testing::conversations
