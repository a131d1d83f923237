#pragma once

#include "support/fixtures.hpp"

#include <libagent/net/http_client.hpp>

namespace libagent::testing {

inline HttpClient client_of(const ScriptedServer& server, HttpOptions options = {}) {
  options.ca_file = server.ca_file();
  return {Url::parse(server.url(), "url"), options};
}

/// The body of a GET.
inline asio::awaitable<std::string> get(HttpClient client) {
  const HttpRequest request;
  const HttpResponse response = co_await client.fetch(request, std::size_t{1} << 30);
  co_return response.body;
}

/// The bodies of `count` GETs in turn on one execution context, joined; a failure shows as its code.
inline asio::awaitable<std::string> get_each(HttpClient client, int count) {
  std::string outcomes;
  while (count-- > 0) {
    try {
      const std::string body = co_await get(client);
      outcomes += body;
    } catch (const Error& error) {
      outcomes += "<" + std::string(to_string(error.code())) + ">";
    }
  }
  co_return outcomes;
}

inline ServerReply raw_reply(std::string bytes, Ending ending = Ending::clean) {
  return {.body = std::move(bytes), .ending = ending, .raw = true};
}

}  // namespace libagent::testing
