#pragma once

#include <libagent/core/reply.hpp>

/// Messages in the JSON of OpenTelemetry's GenAI conventions. Media is named by its type, without its bytes.
namespace libagent::otel {

std::string input_messages(std::span<const Message> messages);
std::string output_messages(const std::vector<Part>& parts, FinishReason finish);
const char* finish_reason_name(FinishReason finish);

}  // namespace libagent::otel
