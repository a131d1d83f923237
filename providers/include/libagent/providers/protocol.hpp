#pragma once

#include <cstdint>

namespace libagent {

/// A wire format for model calls.
enum class Protocol : std::uint8_t { openai_chat, openai_responses, anthropic, gemini };

}  // namespace libagent
