#include "support/json/json_parser.hpp"

#include <libagent/core/error.hpp>
#include <libagent/core/json.hpp>
#include <libagent/core/message.hpp>
#include <libagent/core/text.hpp>

#include <utility>

namespace libagent {
namespace {

struct MakeValid {
  void operator()(std::string& text) const { text = to_valid_utf8(std::move(text)); }

  void operator()(boost::json::object& vendor) const {
    if (vendor.empty()) return;
    const std::string text = json_text(vendor);
    if (!is_valid_utf8(text)) vendor = parse_repaired_json(text).value_or(boost::json::object()).as_object();
  }

  template <class Written>
    requires std::same_as<Written, Text> || std::same_as<Written, Reasoning>
  void operator()(Written& part) const {
    (*this)(part.text);
    (*this)(part.vendor);
  }

  void operator()(Media& part) const {
    for (auto* text : {&part.media_type, &part.url, &part.filename}) (*this)(*text);
  }

  void operator()(ToolCall& part) const {
    for (auto* text : {&part.id, &part.name, &part.arguments}) (*this)(*text);
    (*this)(part.vendor);
    (*this)(part.wire_keys);
  }

  void operator()(ToolResult& part) const {
    for (auto* text : {&part.call_id, &part.name}) (*this)(*text);
    for (auto& block : part.content) std::visit(*this, block);
  }
};

std::vector<Part> only_text(std::string text) {
  std::vector<Part> parts;
  parts.emplace_back(Text{std::move(text)});
  return parts;
}

[[noreturn]] void refuse_history(const std::string& problem) {
  throw Error(ErrorCode::invalid_config, "the history cannot be sent: " + problem);
}

}  // namespace

std::string result_text(const Content& content) {
  std::string text;
  for (const auto& block : content) {
    if (const auto* found = std::get_if<Text>(&block)) text.append(text.empty() ? "" : "\n").append(found->text);
  }
  return text;
}

Message::Message(Role role, std::vector<Part> parts, std::string origin) {
  for (auto& part : parts) std::visit(MakeValid(), part);
  auto data = std::make_shared<Data>();
  data->role = role;
  data->parts = std::move(parts);
  data->origin = std::move(origin);
  data_ = std::move(data);
}

Message Message::system(std::string text) { return {Role::system, only_text(std::move(text))}; }

Message Message::assistant(std::string text) { return {Role::assistant, only_text(std::move(text))}; }

Message Message::user(std::string text, std::vector<Media> attachments) {
  auto parts = only_text(std::move(text));
  for (auto& media : attachments) parts.emplace_back(std::move(media));
  return {Role::user, std::move(parts)};
}

void check_calls_are_answered(std::span<const Message> messages) {
  std::vector<const ToolCall*> calls;
  std::size_t answered = 0;
  const auto expect_all_answered = [&] {
    if (answered < calls.size()) refuse_history("the call '" + calls[answered]->id + "' has no result");
    calls.clear();
    answered = 0;
  };
  for (const auto& message : messages) {
    for (const auto& part : message.parts()) {
      const auto* result = std::get_if<ToolResult>(&part);
      if (result != nullptr && (answered == calls.size() || calls[answered++]->id != result->call_id)) {
        refuse_history("the result for '" + result->call_id + "' does not follow its call");
      }
    }
    expect_all_answered();
    for (const auto& part : message.parts()) {
      if (const auto* call = std::get_if<ToolCall>(&part)) calls.push_back(call);
    }
  }
  expect_all_answered();
}

}  // namespace libagent
