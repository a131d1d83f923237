#pragma once

#include <libagent/providers/make_llm.hpp>

#include <optional>
#include <string>

namespace libagent::samples {

/// The question that the scripted model answers, whatever it is asked.
inline constexpr const char* demo_question = "What is the weather in Lisbon, and what is 19 + 23?";

/// `make_llm(spec, options)`, with the key from `LIBAGENT_API_KEY` if that is set.
///
/// Without a `spec`, says so on stderr and starts an HTTPS server on loopback that lives as long as the result. It
/// plays a model that calls two of the `demo_tools`, natively or as ReAct text, and answers with what they returned.
LLM named_or_scripted_model(const std::optional<std::string>& spec, LLMOptions options);

}  // namespace libagent::samples
