#pragma once

#include <libagent/libagent.hpp>

#include <ctime>
#include <span>

namespace libagent::peer {

namespace asio = boost::asio;
namespace json = boost::json;

using Words = std::span<const std::string>;

/// `stdio` or `http`, which prints its URL.
asio::awaitable<void> serve(Words words);
/// `URL`, with the scenario in the environment.
asio::awaitable<void> play_scenario(Words words);
/// `CALLS SERVER...`: an agent makes the calls, a JSON array of `[tool, arguments]`, and its events are printed.
asio::awaitable<void> run_agent(Words words);
/// See bench.ts.
asio::awaitable<void> drive(Words words, bool on_own_executor);

/// A URL, or a program and its arguments.
inline MCPEndpoint endpoint_of(Words words) {
  return words.size() == 1 ? MCPEndpoint(words[0]) : MCPEndpoint(words[0], {words.begin() + 1, words.end()});
}

inline json::object object_of(std::string_view text) { return parse_json(text).value().as_object(); }
inline std::int64_t cpu_microseconds() { return std::int64_t{std::clock()} * 1'000'000 / CLOCKS_PER_SEC; }

}  // namespace libagent::peer
