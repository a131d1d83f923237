#include "support/text/message_size.hpp"

namespace libagent::detail {
namespace {

struct AddPartSize {
  void operator()(const Text& text) const { size.text_bytes += text.text.size(); }
  void operator()(const Reasoning& reasoning) const { size.text_bytes += reasoning.text.size(); }
  void operator()(const ToolCall& call) const { size.text_bytes += call.arguments.size(); }

  void operator()(const Media& media) const {
    size.media_bytes += media.bytes.size() + media.url.size();
    ++size.media_count;
  }

  void operator()(const ToolResult& result) const {
    for (const auto& block : result.content) std::visit(*this, block);
  }

  MessageSize& size;
};

}  // namespace

MessageSize measure_size(const ToolResult& result) {
  MessageSize size;
  AddPartSize{size}(result);
  return size;
}

MessageSize measure_size(const Message& message) { return measure_size(std::span(&message, 1)); }

MessageSize measure_size(std::span<const Message> messages) {
  MessageSize size;
  for (const auto& message : messages) {
    for (const auto& part : message.parts()) std::visit(AddPartSize{size}, part);
  }
  return size;
}

}  // namespace libagent::detail
