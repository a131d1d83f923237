#pragma once

#include "support/protocols.hpp"

#include <set>

/// What the hosted APIs reject, written from the providers' SDKs and pydantic-ai's profiles, and not from our own.
namespace libagent::testing::current_models {

struct ModelRules {
  std::string spec;
  /// The accepted spellings of an effort: its level, and on Anthropic and Gemini also the thinking types, `budget`
  /// for a positive token budget and `budget0`.
  std::set<std::string, std::less<>> efforts;
  /// Any of `thinks` (by default), `unforced` (rejects a forced call), `binds`, `no_sampling`, `64k` (its output)
  /// and `chat_tools` (accepts tools on Chat Completions while it reasons).
  std::set<std::string, std::less<>> traits{};

  std::string get_model() const { return spec.substr(spec.find(':') + 1); }
};

inline std::ostream& operator<<(std::ostream& out, const ModelRules& rules) { return out << rules.spec; }

/// One model of each current family of OpenAI, Anthropic and Gemini.
const std::vector<ModelRules>& get_current_models();

/// Returns the message of the 400 with which the API would answer `request`, or "" if it accepts it.
std::string find_violation(const ModelRules& rules, Protocol protocol, const ReceivedRequest& request);

/// Whether the model would write a signed reasoning block in reply to `body`.
bool signs_reply(const ModelRules& rules, Protocol protocol, JsonView body);

/// Returns a signature that is valid after the system prompt, the tools and the first `message_count` messages.
std::string make_signature(JsonView body, std::size_t message_count);

}  // namespace libagent::testing::current_models
