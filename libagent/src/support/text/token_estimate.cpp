#include "support/text/token_estimate.hpp"

namespace libagent::detail {
namespace {

struct PartBytes {
  std::size_t operator()(const Text& text) const { return text.text.size(); }
  std::size_t operator()(const Reasoning& reasoning) const { return reasoning.text.size(); }
  std::size_t operator()(const Media& /*media*/) const { return 1000 * bytes_per_token; }
  std::size_t operator()(const ToolCall& call) const { return 32 + call.name.size() + call.arguments.size(); }

  std::size_t operator()(const ToolResult& result) const {
    std::size_t bytes = 32;
    for (const auto& block : result.content) bytes += std::visit(*this, block);
    return bytes;
  }
};

}  // namespace

std::size_t estimate_tokens(const Message& message) {
  std::size_t bytes = 16;
  for (const auto& part : message.parts()) bytes += std::visit(PartBytes(), part);
  return bytes / bytes_per_token;
}

}  // namespace libagent::detail
