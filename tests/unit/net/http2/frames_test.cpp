#include "unit/net/http2/frame_server.hpp"

#ifdef LIBAGENT_WITH_HTTP2

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

namespace libagent::testing {
namespace {

// The body of the reply, or the error's code and message.
asio::awaitable<std::string> fetch_outcome(HttpClient client, HttpRequest request) {
  try {
    const HttpResponse response = co_await client.fetch(request, 1 << 20);
    co_return response.body;
  } catch (const Error& error) {
    co_return std::string(to_string(error.code())) + ": " + error.what();
  }
}

class Http2Frames : public ::testing::Test {
 protected:
  std::future<std::string> start_request(HttpRequest request = {}) {
    return asio::co_spawn(client_thread, fetch_outcome(client, std::move(request)), asio::use_future);
  }

  std::future<std::string> start_payment() {
    return start_request({.method = "POST", .body = {"10 EUR"}, .repeatable = false});
  }

  /// Accepts a connection, and answers its first request.
  FrameConnection serve_next_connection(const std::string& body) {
    FrameConnection connection = server.accept_connection();
    connection.send_reply(connection.read_request(), body);
    return connection;
  }

  FrameConnection make_idle_connection() {
    auto outcome = start_request();
    FrameConnection connection = serve_next_connection("first");
    EXPECT_EQ(outcome.get(), "first");
    return connection;
  }

  // The clock stands still, so a PING is sent only when a test causes one.
  ManualClock clock;
  FrameServer server;
  HttpClient client = server.make_client();
  asio::thread_pool client_thread{1};
};

using ::testing::StartsWith;

TEST_F(Http2Frames, GoawayResendsOnlyTheRequestsThatTheServerDidNotAccept) {
  FrameConnection first = make_idle_connection();
  auto completed = start_request();
  const std::int32_t completed_id = first.read_request();
  auto accepted = start_request();
  const std::int32_t accepted_id = first.read_request();
  auto payment = start_payment();
  first.read_request();
  first.send_goaway(accepted_id);

  FrameConnection second = server.accept_connection();
  const std::int32_t payment_id = second.read_request();
  EXPECT_EQ(second.read_frame_of_type(NGHTTP2_DATA).payload, "10 EUR");
  second.send_reply(payment_id, "paid");
  EXPECT_EQ(payment.get(), "paid");
  first.send_reply(completed_id, "completed");
  first.shut_down();
  EXPECT_EQ(completed.get(), "completed");
  EXPECT_THAT(accepted.get(), StartsWith("connection: "));
}

TEST_F(Http2Frames, AGoawayThatCameWhileIdleMovesTheNextRequest) {
  FrameConnection first = make_idle_connection();
  first.send_goaway(1);
  auto payment = start_payment();
  const FrameConnection second = serve_next_connection("paid");
  EXPECT_EQ(payment.get(), "paid");
}

TEST_F(Http2Frames, ARefusedStreamIsResentEvenIfNotRepeatable) {
  auto payment = start_payment();
  FrameConnection connection = server.accept_connection();
  connection.send_reset(connection.read_request(), NGHTTP2_REFUSED_STREAM);
  connection.answer_ping();
  connection.send_reply(connection.read_request(), "paid");
  EXPECT_EQ(payment.get(), "paid");
}

TEST_F(Http2Frames, ARequestIsRefusedAtMostFiveTimes) {
  auto outcome = start_request();
  FrameConnection connection = server.accept_connection();
  for (int i = 0; i < 5; ++i) connection.send_reset(connection.read_request(), NGHTTP2_REFUSED_STREAM);
  EXPECT_THAT(outcome.get(), AllOf(StartsWith("connection: "), HasSubstr("REFUSED_STREAM")));
}

TEST_F(Http2Frames, ARequestTriesAtMostFiveConnectionsThatAcceptNothing) {
  auto outcome = start_request();
  std::vector<FrameConnection> connections;
  while (connections.size() < 5) {
    connections.push_back(server.accept_connection());
    connections.back().read_request();
    connections.back().send_goaway(0);
  }
  EXPECT_THAT(outcome.get(), AllOf(StartsWith("connection: "), HasSubstr("GOAWAY")));
}

TEST_F(Http2Frames, AnyOtherResetFailsOnlyItsStreamAndIsNotResent) {
  FrameConnection connection = make_idle_connection();
  auto unanswered = start_request();
  connection.send_reset(connection.read_request(), NGHTTP2_INTERNAL_ERROR);
  EXPECT_THAT(unanswered.get(), AllOf(StartsWith("connection: "), HasSubstr("INTERNAL_ERROR")));

  auto partial = start_request();
  const std::int32_t id = connection.read_request();
  connection.send_headers(id, {{":status", "200"}});
  connection.send_reset(id, NGHTTP2_NO_ERROR);
  EXPECT_THAT(partial.get(), StartsWith("truncated: "));
}

TEST_F(Http2Frames, ARequestThatIsNotRepeatableWaitsUntilAnIdleConnectionAnswersAPing) {
  FrameConnection first = make_idle_connection();
  auto payment = start_payment();
  first.read_ping();
  first.shut_down();
  const FrameConnection second = serve_next_connection("paid");
  EXPECT_EQ(payment.get(), "paid");
}

TEST_F(Http2Frames, AnAnsweredPingKeepsASilentStreamAndAnUnansweredOneEndsIt) {
  FrameConnection connection = make_idle_connection();
  auto outcome = start_request();
  const std::int32_t id = connection.read_request();
  clock.advance_time(15s);
  connection.answer_ping();
  connection.send_headers(id, {{":status", "200"}});
  // The answer to this shows that the client has read the frames before it.
  connection.send_frame({NGHTTP2_PING, 0, 0, "12345678"});
  EXPECT_EQ(connection.read_ping().flags, NGHTTP2_FLAG_ACK);

  clock.advance_time(15s);
  connection.read_ping();
  clock.advance_time(15s);
  EXPECT_THAT(outcome.get(), AllOf(StartsWith("truncated: "), HasSubstr("no answer to PING")));
}

TEST_F(Http2Frames, ARetryAfterATimeoutIsNotLostOnTheSameDeadConnection) {
  client = server.make_client({.timeouts = {.first_byte = 5s}});
  FrameConnection dead = make_idle_connection();
  auto timed_out = start_request();
  dead.read_request();
  clock.advance_time(5s);
  EXPECT_THAT(timed_out.get(), StartsWith("timeout: "));
  dead.read_ping();

  clock.advance_time(2s);
  auto retry = start_request();
  const FrameConnection second = serve_next_connection("retried");
  EXPECT_EQ(retry.get(), "retried");
}

// The timeout queues a PING. The thread is then blocked, before it writes the PING, for longer than its deadline.
asio::awaitable<std::string> retry_after_blocking(HttpClient client, ManualClock& clock) {
  const std::string first_outcome = co_await get_each(client, 1);
  clock.advance_time(3s);
  std::this_thread::sleep_for(110ms);  // The deadline of a PING also has a minimum in real time.
  const std::string second_outcome = co_await get_each(client, 1);
  co_return first_outcome + second_outcome;
}

TEST_F(Http2Frames, TheDeadlineOfAPingStartsWhenItIsWritten) {
  client = server.make_client({.timeouts = {.first_byte = 5s}});
  FrameConnection connection = make_idle_connection();
  auto outcomes =
      asio::co_spawn(asio::make_strand(client_thread), retry_after_blocking(client, clock), asio::use_future);
  connection.read_request();
  clock.advance_time(5s);
  const Frame ping = connection.read_ping();
  std::this_thread::sleep_for(110ms);
  connection.send_frame({NGHTTP2_PING, NGHTTP2_FLAG_ACK, 0, ping.payload});
  connection.send_reply(connection.read_request(), "retried");
  EXPECT_EQ(outcomes.get(), "<timeout>retried");
}

TEST_F(Http2Frames, CancellingResetsOneStreamAndFreesItsSlot) {
  asio::cancellation_signal signal;
  auto cancelled =
      asio::co_spawn(client_thread, get(client), asio::bind_cancellation_slot(signal.slot(), asio::use_future));
  const std::string limit_of_two = encode_uint32(NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS).substr(2) + encode_uint32(2);
  FrameConnection connection = server.accept_connection(limit_of_two);
  const std::int32_t cancelled_id = connection.read_request();
  auto other = start_request();
  const std::int32_t other_id = connection.read_request();

  asio::post(client_thread, [&] { signal.emit(asio::cancellation_type::terminal); });
  const Frame reset = connection.read_frame_of_type(NGHTTP2_RST_STREAM);
  EXPECT_EQ(reset.stream_id, cancelled_id);
  EXPECT_EQ(reset.payload, encode_uint32(NGHTTP2_CANCEL));
  EXPECT_THROW(cancelled.get(), boost::system::system_error);

  auto next = start_request();
  connection.send_reply(connection.read_request(), "next");
  connection.send_reply(cancelled_id, "late");
  connection.send_reply(other_id, "other");
  EXPECT_EQ(next.get(), "next");
  EXPECT_EQ(other.get(), "other");
}

TEST_F(Http2Frames, InterimRepliesAndTrailersAreSkipped) {
  const HttpRequest request;
  auto pending = asio::co_spawn(client_thread, client.fetch(request, 10), asio::use_future);
  FrameConnection connection = server.accept_connection();
  const std::int32_t id = connection.read_request();
  connection.send_headers(id, {{":status", "103"}, {"link", "</a>"}});
  connection.send_headers(id, {{":status", "201"}, {"x-one", "1"}});
  connection.send_frame({NGHTTP2_DATA, NGHTTP2_FLAG_PADDED, id, "\2ab.."});
  connection.send_headers(id, {{"x-trailer", "2"}}, NGHTTP2_FLAG_END_STREAM);
  const HttpResponse response = pending.get();
  EXPECT_EQ(response.status, 201);
  EXPECT_EQ(response.headers, (Headers{{"x-one", "1"}}));
  EXPECT_EQ(response.body, "ab");
}

TEST_F(Http2Frames, AnEarlyReplyEndsTheUpload) {
  const std::string large(200'000, 'x');
  auto outcome = start_request({.method = "POST", .body = {large}});
  FrameConnection connection = serve_next_connection("too large");
  EXPECT_EQ(outcome.get(), "too large");
  EXPECT_EQ(connection.read_frame_of_type(NGHTTP2_RST_STREAM).stream_id, 1);
}

TEST_F(Http2Frames, AnUploadGoesOnAfterTheSinkHasDestroyedTheRequest) {
  struct OverwritingSink final : ResponseSink {
    void on_head(ResponseHead /*head*/) override {
      std::ranges::fill(body, '!');
      request.reset();
      has_head.set_value();
    }
    void on_body(std::string_view /*bytes*/) override {}

    std::string body = std::string(100'000, 'x');
    std::unique_ptr<HttpRequest> request =
        std::make_unique<HttpRequest>(HttpRequest{.method = "PUT", .body = {body, "y"}});
    std::promise<void> has_head;
  } sink;
  auto sent = asio::co_spawn(client_thread, client.send(*sink.request, sink), asio::use_future);
  FrameConnection connection = server.accept_connection();
  const std::int32_t id = connection.read_request();
  connection.send_headers(id, {{":status", "200"}});
  sink.has_head.get_future().wait();
  for (const std::int32_t window : {0, id})
    connection.send_frame({NGHTTP2_WINDOW_UPDATE, 0, window, encode_uint32(65535)});
  std::string received;
  while (!received.ends_with('y')) received += connection.read_frame_of_type(NGHTTP2_DATA).payload;
  EXPECT_TRUE(received == std::string(100'000, 'x') + "y");
  connection.send_frame({NGHTTP2_DATA, NGHTTP2_FLAG_END_STREAM, id});
  sent.get();
}

TEST_F(Http2Frames, AReplyWithoutAStatusIsAProtocolError) {
  auto outcome = start_request();
  FrameConnection connection = server.accept_connection();
  connection.send_headers(connection.read_request(), {{"x-one", "1"}});
  EXPECT_THAT(outcome.get(), StartsWith("protocol: "));
}

TEST_F(Http2Frames, ABodyShorterThanItsContentLengthFails) {
  auto outcome = start_request();
  FrameConnection connection = server.accept_connection();
  const std::int32_t id = connection.read_request();
  connection.send_headers(id, {{":status", "200"}, {"content-length", "9"}});
  connection.send_frame({NGHTTP2_DATA, NGHTTP2_FLAG_END_STREAM, id, "x"});
  // nghttp2 1.52 resets the stream, and 1.68 ends the connection.
  EXPECT_THAT(outcome.get(), ::testing::AnyOf(StartsWith("truncated: "), StartsWith("protocol: ")));
}

TEST_F(Http2Frames, AnInvalidFrameIsAProtocolError) {
  auto outcome = start_request();
  FrameConnection connection = server.accept_connection();
  connection.read_request();
  connection.send_frame({NGHTTP2_DATA, 0, 0, "DATA must have a stream"});
  EXPECT_THAT(outcome.get(), StartsWith("protocol: "));
}

TEST_F(Http2Frames, TheConnectTimeoutCoversTheServersSettings) {
  auto outcome = start_request();
  FrameConnection connection = server.accept_silently();
  clock.advance_time(15s);
  EXPECT_THAT(outcome.get(), AllOf(StartsWith("timeout: "), HasSubstr("connect")));
}

// The names of the fields in `block` that HPACK marks as never indexed.
std::vector<std::string> list_never_indexed(std::string_view block) {
  nghttp2_hd_inflater* inflater = nullptr;
  nghttp2_hd_inflate_new(&inflater);
  std::vector<std::string> names;
  for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
    nghttp2_nv field{};
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(block.data());
    block = block.substr(nghttp2_hd_inflate_hd2(inflater, &field, &flags, bytes, block.size(), 1));
    if ((field.flags & NGHTTP2_NV_FLAG_NO_INDEX) != 0) names.emplace_back(field.name, field.name + field.namelen);
  }
  nghttp2_hd_inflate_del(inflater);
  return names;
}

TEST_F(Http2Frames, NoHeaderThatMayHoldAKeyIsIndexed) {
  auto outcome = start_request(
      {.headers = {{"Authorization", "a"}, {"x-api-key", "b"}, {"X-Gateway-Token", "c"}, {"accept", "*/*"}}});
  FrameConnection connection = server.accept_connection();
  EXPECT_THAT(list_never_indexed(connection.read_frame_of_type(NGHTTP2_HEADERS).payload),
              ElementsAre(":path", "authorization", "x-api-key", "x-gateway-token"));
  connection.send_reply(1, "ok");
  EXPECT_EQ(outcome.get(), "ok");
}

}  // namespace
}  // namespace libagent::testing

#endif
