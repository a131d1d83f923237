#include "support/protocols.hpp"
#include "unit/net/http_support.hpp"

#include <libagent/mcp/client.hpp>
#include <libagent/net/http_server.hpp>

#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>

namespace libagent::testing {
namespace {

// A provider that is silent for `silence` of manual time, after its head if it `streams`.
struct SilentProvider {
  asio::awaitable<void> handle_request(const IncomingRequest& /*request*/, Responder& responder) {
    ++request_count;
    if (streams) responder.start(reply.status, {});
    if (streams) responder.queue(": started\n\n");
    is_silent = true;
    co_await sleep_for(silence);
    is_silent = false;
    streams ? responder.queue(reply.body) : responder.send(reply.status, {}, reply.body);
  }

  // Returns the answer, or the error's code. The timeouts and retries are the defaults.
  std::string run_agent(Protocol protocol) {
    ManualClock clock;
    asio::io_context io;
    const HttpServer server(io.get_executor(), {}, std::bind_front(&SilentProvider::handle_request, this));
    asio::co_spawn(io, server.run(), asio::detached);
    const FunctionCallingAgent agent(
        {.llm = make_llm(
             spec_of(protocol),
             {.base_url = server.url(), .api_key = test_key, .stream = streams, .retry = {.initial_delay = 0ms}})});
    std::string outcome;
    asio::co_spawn(io, agent.run("q"), [&](const std::exception_ptr& error, const RunResult& result) {
      outcome = result.output;
      if (error) outcome = to_string(thrown_by([&] { std::rethrow_exception(error); }).code());
    });
    while (outcome.empty()) {
      if (is_silent) clock.advance_time(10s);
      io.poll();
    }
    return outcome;
  }

  ServerReply reply;
  bool streams = false;
  Duration silence{};
  int request_count = 0;
  bool is_silent = false;
};

TEST(SilentModel, IsNotCutOffAfterTwentyMinutesAndIsNotRetriedAfterATimeout) {
  for (const Protocol protocol : all_protocols) {
    for (const bool streams : {true, false}) {
      SCOPED_TRACE(spec_of(protocol) + (streams ? " streamed" : " whole"));
      const ServerReply reply = streams ? streamed_reply(protocol, {"done"}) : whole_reply(protocol, {"done"});
      SilentProvider slow{reply, streams, 20min};
      EXPECT_EQ(slow.run_agent(protocol), "done");
      EXPECT_EQ(slow.request_count, 1);
      SilentProvider stalled{reply, streams, 10h};
      EXPECT_EQ(stalled.run_agent(protocol), "timeout");
      EXPECT_EQ(stalled.request_count, 1);
    }
  }
}

TEST(SilentModel, AGatewayTimeoutIsRetriedOnlyIfItCameEarly) {
  SilentProvider late{chat_error(504, "Gateway Timeout"), false, 60s};
  EXPECT_EQ(late.run_agent(Protocol::openai_chat), "timeout");
  EXPECT_EQ(late.request_count, 1);
  const ScriptedServer early({chat_error(504, "Gateway Timeout"), chat_text("done")});
  EXPECT_EQ(wait(FunctionCallingAgent({.llm = llm_at(early)}).run("q")).output, "done");
}

// Advances the clock once, on the client's thread: when the request has been sent, or else at the first text.
struct SilenceObserver final : ReplyObserver {
  SilenceObserver(Duration duration, bool is_after_text) : silence(duration), waits_for_text(is_after_text) {}

  void on_text(std::string_view /*delta*/) override { clock.advance_time(std::exchange(silence, {})); }
  bool congested() override {
    if (!waits_for_text) clock.advance_time(std::exchange(silence, {}));
    return false;
  }
  void on_discarded(const Usage& usage) override { discarded_usage = usage; }

  ManualClock clock;
  Duration silence;
  bool waits_for_text;
  Usage discarded_usage;
};

Error get_call_error(const LLM& llm, SilenceObserver& observer) {
  Request request;
  request.messages = {Message::user("What is the capital of France?")};
  return failure_of<Error>(llm.complete(request, observer));
}

ServerReply make_partial_reply(Ending ending) {
  return {.body = sse({R"({"choices":[{"delta":{"content":"a"}}]})"}), .ending = ending};
}

void expect_retry_only_before_long_silence(const ServerReply& reply, bool http2) {
  const ScriptedServer server({reply}, {.http2 = http2});
  LLMOptions options = options_for(server);
  options.retry.max_retries = 0;
  options.http.http2 = http2;
  const LLM llm = make_llm("openai:m", options);
  for (const Duration silence : {49s, 50s, 350s}) {
    SilenceObserver observer(silence, !reply.raw);
    const Error error = get_call_error(llm, observer);
    SCOPED_TRACE(std::to_string(silence.count()) + " ms, " + error.what());
    EXPECT_EQ(error.code(), reply.raw ? ErrorCode::connection : ErrorCode::truncated);
    EXPECT_EQ(error.details().retryable, silence < 50s);
    EXPECT_EQ(observer.discarded_usage.input_tokens > 0, silence >= 50s || !reply.raw);
  }
}

TEST(SilentModel, AnInterruptionIsRetryableOnlyBeforeALongSilence) {
  for (const ServerReply& reply : {raw_reply("", Ending::cut), raw_reply("", Ending::reset),
                                   make_partial_reply(Ending::cut), make_partial_reply(Ending::clean)}) {
    expect_retry_only_before_long_silence(reply, false);
#ifdef LIBAGENT_WITH_HTTP2
    expect_retry_only_before_long_silence(reply, true);
#endif
  }
#ifdef LIBAGENT_WITH_HTTP2
  expect_retry_only_before_long_silence(make_partial_reply(Ending::reset), true);
#endif
}

TEST(SilentModel, AnInterruptionIsRetryableIfTextFollowedTheSilence) {
  SilenceObserver observer(350s, false);
  const ScriptedServer server({make_partial_reply(Ending::cut)});
  LLMOptions options = options_for(server);
  options.retry.max_retries = 0;
  EXPECT_TRUE(get_call_error(make_llm("openai:m", options), observer).details().retryable);
}

TEST(SilentModel, ARetryAroundAFallbackDoesNotRepeatARequestThatWasInterruptedAfterALongSilence) {
  for (const ServerReply& reply : {raw_reply("", Ending::cut), make_partial_reply(Ending::cut)}) {
    SilenceObserver observer(60s, !reply.raw);
    const ScriptedServer interrupted({reply});
    const ScriptedServer overloaded({chat_error(503, "Later")});
    const LLM llm = with_retry(with_fallback({llm_at(interrupted), llm_at(overloaded)}), {.initial_delay = 0ms});
    EXPECT_FALSE(get_call_error(llm, observer).details().retryable);
    EXPECT_EQ(interrupted.request_count(), 1U);
    EXPECT_EQ(overloaded.request_count(), 1U);
  }
}

TEST(SilentModel, ARetryAroundAFallbackDoesNotRepeatTheRequestThatTimedOut) {
  ManualClock clock;
  const ScriptedServer timing_out([&](const ReceivedRequest&) {
    clock.advance_time(2h);
    return raw_reply("", Ending::stall);
  });
  const ScriptedServer overloaded({chat_error(503, "Later")});
  const LLM llm = with_retry(with_fallback({llm_at(timing_out), llm_at(overloaded)}), {.initial_delay = 0ms});
  EXPECT_FALSE(failure_of(FunctionCallingAgent({.llm = llm}).run("q")).details().retryable);
  EXPECT_EQ(timing_out.request_count(), 1U);
  EXPECT_EQ(overloaded.request_count(), 1U);
}

TEST(SilentModel, AConnectTimeoutIsStillRetryable) {
  asio::io_context io;
  const asio::ip::tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  const LLM llm =
      make_llm("openai:m", {.base_url = "https://127.0.0.1:" + std::to_string(acceptor.local_endpoint().port()),
                            .api_key = test_key,
                            .retry = {.max_retries = 0},
                            .http = {.timeouts = {.connect = 10ms}}});
  const RunError error = failure_of(FunctionCallingAgent({.llm = llm}).run("q"));
  EXPECT_EQ(error.code(), ErrorCode::timeout);
  EXPECT_TRUE(error.details().retryable);
}

TEST(SilentModel, AReusedConnectionThatClosesAfterALongWaitIsNotTreatedAsStale) {
  ManualClock clock;
  int request_count = 0;
  const auto handler = [&](const ReceivedRequest&) {
    if (++request_count != 2) return ServerReply{.body = "a"};
    clock.advance_time(5min);
    return raw_reply("", Ending::cut);
  };
  const ScriptedServer server(handler, {.tls = false});
  EXPECT_EQ(wait(get_each(client_of(server), 2)), "a<connection>");
}

ServerReply make_compressed_reply(int status) {
  return {.status = status, .headers = {{"Content-Encoding", "gzip"}}, .body = "\x1f\x8b\x08"};
}

TEST(ContentEncoding, AProviderIsAskedForIdentityAndACompressedReplyIsNamed) {
  const ScriptedServer server({make_compressed_reply(503), make_compressed_reply(200)});
  const RunError error = failure_of(FunctionCallingAgent({.llm = llm_at(server)}).run("q"));
  EXPECT_EQ(error.code(), ErrorCode::protocol);
  EXPECT_THAT(error.what(), HasSubstr("content-encoding: gzip"));
  EXPECT_EQ(server.request_count(), 2U) << "only the 503 is retried";
  EXPECT_EQ(server.requests().at(0).header("accept-encoding"), "identity");
}

TEST(ContentEncoding, AnMcpServerIsAskedForIdentityAndACompressedReplyIsNamed) {
  const ScriptedServer server({make_compressed_reply(200)}, {.tls = false});
  const auto error = failure_of<Error>(MCPClient(server.url()).tools());
  EXPECT_EQ(error.code(), ErrorCode::protocol);
  EXPECT_THAT(error.what(), HasSubstr("content-encoding: gzip"));
  EXPECT_EQ(server.requests().at(0).header("accept-encoding"), "identity");
}

}  // namespace
}  // namespace libagent::testing
