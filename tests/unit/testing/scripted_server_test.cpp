#include "support/connect_proxy.hpp"

#include <libagent/core/error.hpp>
#include <libagent/testing/chat_replies.hpp>
#include <libagent/testing/scripted_server.hpp>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/json/parse.hpp>
#include <gtest/gtest.h>

#include <filesystem>
#include <sstream>

namespace libagent::testing {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using namespace std::chrono_literals;

class BlockingClient {
 public:
  explicit BlockingClient(unsigned short port) { socket_.connect({asio::ip::address_v4::loopback(), port}); }
  explicit BlockingClient(const ScriptedServer& server) : BlockingClient(server.port()) {
    if (!server.ca_file().empty()) handshake(server, "localhost");
  }

  void handshake(const ScriptedServer& server, const char* host, BlockingClient* resume = nullptr) {
    context_.load_verify_file(server.ca_file());
    context_.set_verify_mode(asio::ssl::verify_peer);
    tls_ = std::make_unique<asio::ssl::stream<asio::ip::tcp::socket&>>(socket_, context_);
    SSL_set1_host(tls_->native_handle(), host);
    SSL_set_tlsext_host_name(tls_->native_handle(), host);
    if (resume != nullptr) SSL_set_session(tls_->native_handle(), SSL_get_session(resume->tls_->native_handle()));
    tls_->handshake(asio::ssl::stream_base::client, error);  // NOLINT(bugprone-unused-return-value)
  }

  long verdict() { return SSL_get_verify_result(tls_->native_handle()); }

  void send(const std::string& bytes) {
    tls_ ? asio::write(*tls_, asio::buffer(bytes)) : asio::write(socket_, asio::buffer(bytes));
  }

  void post(const std::string& body = "{}") {
    send("POST /v1/x HTTP/1.1\r\nX-Key: k\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body);
  }

  http::response<http::string_body> receive(bool head_only = false) {
    http::response_parser<http::string_body> parser;
    parser.skip(head_only);
    tls_ ? http::read(*tls_, buffer_, parser, error) : http::read(socket_, buffer_, parser, error);
    return parser.release();
  }

  http::response<http::string_body> ask(const std::string& body = "{}") {
    post(body);
    return receive();
  }

  boost::system::error_code error;

 private:
  asio::io_context io_;
  asio::ip::tcp::socket socket_{io_};
  asio::ssl::context context_{asio::ssl::context::tls_client};
  std::unique_ptr<asio::ssl::stream<asio::ip::tcp::socket&>> tls_;
  boost::beast::flat_buffer buffer_;
};

TEST(ScriptedServer, RepliesInOrderOnOneConnectionAndRepeatsTheLast) {
  for (const bool tls : {true, false}) {
    const ScriptedServer server({{.status = 204}, chat_error(429, "Slow down"), json_reply("[1]")}, {.tls = tls});
    BlockingClient client(server);
    EXPECT_EQ(client.ask(R"({"a":1})").result_int(), 204U);
    EXPECT_EQ(client.ask().result_int(), 429U);
    EXPECT_EQ(client.ask().body(), "[1]");
    EXPECT_EQ(client.ask(std::string(9 << 20, 'x')).body(), "[1]");

    const auto first = server.requests().at(0);
    EXPECT_EQ(first.method + " " + first.target, "POST /v1/x");
    EXPECT_EQ(first.header("x-key"), "k");
    EXPECT_EQ(first.json().at("a"), 1);
    EXPECT_EQ(first.server_name, tls ? "localhost" : "");
    EXPECT_EQ(server.connections(), 1U);
  }
}

TEST(ScriptedServer, SendsPiecesRepeatsAndRawBytes) {
  const ScriptedServer server({{.body = "abcde", .piece_size = 2, .delay = 1ms, .pace = 1ms, .repeat = 2},
                               {.headers = {{"content-length", "2"}}, .body = "ok"},
                               {.body = "HTTP/1.1 201 \r\nContent-Length: 1\r\n\r\n!", .piece_size = 1, .raw = true}});
  BlockingClient client(server);
  EXPECT_EQ(client.ask().body(), "abcdeabcde");
  EXPECT_EQ(client.ask().body(), "ok");
  EXPECT_GE(server.bytes_sent(), 10U);
  EXPECT_EQ(client.ask().body(), "!");
}

TEST(ScriptedServer, EndsAsScripted) {
  const ScriptedServer server({{.body = "a", .ending = Ending::cut},
                               {.body = "b", .ending = Ending::reset},
                               {.body = "c", .ending = Ending::close}});
  BlockingClient cut(server);
  EXPECT_EQ(cut.ask().body(), "a");
  EXPECT_EQ(cut.error, asio::ssl::error::stream_truncated);
  BlockingClient reset(server);
  reset.ask();
  EXPECT_EQ(reset.error, asio::error::connection_reset);
  BlockingClient closed(server);
  EXPECT_TRUE(closed.ask().keep_alive());
  EXPECT_FALSE(closed.error);
  EXPECT_TRUE(server.wait_until_closed());
  closed.receive();
  EXPECT_EQ(closed.error, http::error::end_of_stream);
}

TEST(ScriptedServer, NoticesAClientThatLeavesAndStopsDespiteOneThatStays) {
  const std::vector<ServerReply> endless{{.delay = 1h},
                                         {.body = "ab", .piece_size = 1, .pace = 1h},
                                         {.ending = Ending::stall, .raw = true},
                                         {.body = std::string(65536, 'x'), .repeat = SIZE_MAX}};
  for (const auto& reply : endless) {
    std::unique_ptr<BlockingClient> client;
    const ScriptedServer server({reply});
    for (const std::size_t count : {1U, 2U}) {
      client.reset();
      EXPECT_TRUE(server.wait_until_closed());
      client = std::make_unique<BlockingClient>(server);
      client->post();
      EXPECT_TRUE(server.wait_for_requests(count));
      EXPECT_FALSE(server.wait_until_closed(5ms));
    }
  }
}

TEST(ScriptedServer, AnswersFailuresWithErrors) {
  EXPECT_THROW(ScriptedServer(std::vector<ServerReply>()), Error);
  const ScriptedServer server([](const ReceivedRequest&) -> ServerReply { throw std::runtime_error("no"); },
                              {.record = false});
  BlockingClient client(server);
  EXPECT_EQ(client.ask().result_int(), 500U);
  client.send("not http\r\n\r\n");
  EXPECT_EQ(client.receive().result_int(), 400U);
  BlockingClient greedy(server);
  greedy.send("POST / HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n");
  EXPECT_EQ(greedy.receive().result_int(), 413U);
  EXPECT_EQ(server.request_count(), 1U);
  EXPECT_TRUE(server.requests().empty());
}

TEST(ScriptedServer, GivesEachCertificateItsFaultAndRemovesTheAuthority) {
  for (const auto& [kind, verdict] : {std::pair{Certificate::valid, X509_V_OK},
                                      {Certificate::expired, X509_V_ERR_CERT_HAS_EXPIRED},
                                      {Certificate::self_signed, X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT},
                                      {Certificate::wrong_host, X509_V_ERR_HOSTNAME_MISMATCH}}) {
    std::string file;
    {
      const ScriptedServer server({{.body = "ok"}}, {.certificate = kind});
      file = server.ca_file();
      EXPECT_EQ(BlockingClient(server).verdict(), verdict);
    }
    EXPECT_FALSE(std::filesystem::exists(file));
  }
}

TEST(ScriptedServer, ResumesSessions) {
  const ScriptedServer server({chat_text("Hi")});
  BlockingClient first(server);
  first.ask();
  BlockingClient second(server.port());
  second.handshake(server, "localhost", &first);
  second.ask();
  const auto requests = server.requests();
  EXPECT_FALSE(requests.at(0).resumed);
  EXPECT_TRUE(requests.at(1).resumed);
  EXPECT_EQ(requests.at(1).connection, 1U);
}

TEST(ConnectProxy, TunnelsAuthorisedClientsToItsOnePort) {
  const ScriptedServer server({json_reply("[]")});
  const ConnectProxy proxy(server.port(), "Basic abc");
  BlockingClient stranger(proxy.port());
  stranger.send("CONNECT a.example.test:443 HTTP/1.1\r\n\r\n");
  EXPECT_EQ(stranger.receive().result_int(), 407U);
  {
    BlockingClient client(proxy.port());
    client.send("CONNECT b.example.test:443 HTTP/1.1\r\nproxy-authorization: Basic abc\r\n\r\n");
    EXPECT_EQ(client.receive(/*head_only=*/true).result_int(), 200U);
    client.handshake(server, "b.example.test");
    EXPECT_EQ(client.ask().body(), "[]");
  }
  EXPECT_TRUE(server.wait_until_closed());
  EXPECT_EQ(proxy.targets(), (std::vector<std::string>{"a.example.test:443", "b.example.test:443"}));
}

// The string at `pointer` in each chunk that has one, each followed by a bar.
std::string chat_fields(const ServerReply& reply, std::string_view pointer) {
  std::string fields;
  std::istringstream lines(reply.body);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("data: {")) continue;
    const auto chunk = boost::json::parse(line.substr(6));
    boost::system::error_code absent;
    const auto* field = chunk.find_pointer(pointer, absent);
    if (field != nullptr && field->is_string()) fields.append(field->get_string()).append("|");
  }
  return fields;
}

TEST(ChatReplies, StreamWordsAndWholeCharacters) {
  const auto text = chat_text("Hello there");
  EXPECT_EQ(chat_fields(text, "/choices/0/delta/content"), "|Hello| there|");
  EXPECT_EQ(chat_fields(text, "/choices/0/finish_reason"), "stop|");
  EXPECT_TRUE(text.body.ends_with("\"total_tokens\":15}}\n\ndata: [DONE]\n\n"));

  const auto calls = chat_calls({{"f", R"({"c":"東京"})"}});
  EXPECT_EQ(chat_fields(calls, "/choices/0/delta/tool_calls/0/function/arguments"), R"(|{"c":|"東|京"}|)");
  EXPECT_EQ(chat_fields(calls, "/choices/0/finish_reason"), "tool_calls|");
  EXPECT_NE(chat_calls({{"now"}}).body, chat_calls({{"now"}}).body);
}

}  // namespace
}  // namespace libagent::testing
