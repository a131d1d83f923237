#pragma once

#include "support/namespace.hpp"

#include <libagent/core/reply.hpp>
#include <libagent/core/request.hpp>

#include <string>
#include <string_view>

/// Names and ids that every provider accepts. Each depends only on the original, so it is the same in every message and
/// at every step, and a request's prefix stays byte-stable.
namespace libagent::detail {

inline constexpr std::size_t name_digest_length = 9;
/// Returns a hash of `text` as `name_digest_length` letters and digits, which is the same in every process.
std::string make_name_digest(std::string_view text);

/// `name` if it matches `[A-Za-z_][A-Za-z0-9_-]{0,63}`; otherwise a legal likeness of it that ends in its hash.
std::string wire_tool_name(std::string_view name);
/// Gives the reply's calls their tools' own names.
void restore_tool_names(Reply& reply, const ToolSpecs& tools);

/// Whether a provider gave the id, rather than nobody or the agent. Such an id goes back to its model unchanged.
bool is_issued_call_id(std::string_view id);
/// `id` if it is at most `max_length` of `[A-Za-z0-9_-]`; otherwise its hash.
std::string wire_call_id(std::string_view id, std::size_t max_length);
/// `id` if it is nine letters or digits; otherwise its hash as that.
std::string short_call_id(std::string_view id);

}  // namespace libagent::detail
