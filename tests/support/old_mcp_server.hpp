#pragma once

#include "support/fixtures.hpp"
#include "support/json/json_view.hpp"

namespace libagent::testing {

/// An MCP server on the older HTTP+SSE transport, with the tool `t`, which gives "old". It pings the client before each
/// answer, and ends its stream when `hang_up` is called. A call of `ask` gets a question and no answer.
class OldMCPServer {
 public:
  std::atomic<int> streams = 0;
  std::atomic<int> pongs = 0;
  std::atomic<int> accepted_questions = 0;
  std::atomic<bool> forgets_first_session = false;

  asio::awaitable<void> handle(const IncomingRequest& request, Responder& responder) {
    if (request.method == "GET") co_return co_await stream(responder);
    if (!request.target.starts_with("/old/post?session=")) co_return responder.send(405, {}, "");
    if (forgets_first_session && request.target.ends_with("=1")) co_return responder.send(404, {}, "");
    const json::value message = json_of(request.body);
    if (JsonView(message)["id"].text() == "p") ++pongs;
    if (JsonView(message)["result"]["action"].text() == "accept") ++accepted_questions;
    if (message.as_object().contains("id") && message.as_object().contains("method")) {
      const std::scoped_lock lock(mutex_);
      inboxes_[request.target.substr(request.target.find('=') + 1)].push_back(message);
    }
    responder.send(202, {}, "Accepted");
  }

 private:
  asio::awaitable<void> stream(Responder& responder) {
    const std::string session = std::to_string(++streams);
    responder.start(200, {{"content-type", "text/event-stream"}});
    responder.queue("event: endpoint\ndata: post?session=" + session + "\n\n");
    for (;; co_await sleep_for(1ms)) {
      const std::scoped_lock lock(mutex_);
      for (const auto& message : std::exchange(inboxes_[session], {})) {
        const std::string_view tool = JsonView(message)["params"]["name"].text();
        if (tool == "hang_up") co_return;
        if (tool == "ask") {
          responder.queue(R"(data: {"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{}})"
                          "\n\n");
          continue;
        }
        responder.queue("data: {\"jsonrpc\":\"2.0\",\"id\":\"p\",\"method\":\"ping\"}\n\n");
        responder.queue(R"(data: {"jsonrpc":"2.0","id":)" + json_text(message.at("id")) +
                        R"(,"result":{"protocolVersion":"2024-11-05","tools":[{"name":"t"}],)"
                        R"("content":[{"type":"text","text":"old"}]}})"
                        "\n\n");
      }
    }
  }

  std::mutex mutex_;
  std::map<std::string, std::vector<json::value>> inboxes_;
};

}  // namespace libagent::testing
