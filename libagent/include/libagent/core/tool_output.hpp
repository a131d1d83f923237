#pragma once

#include <libagent/core/json_mapping.hpp>
#include <libagent/core/message.hpp>

#include <string>
#include <variant>

namespace libagent {

/// What a tool returns: nothing, text, any value with a JSON form, or content blocks.
class ToolOutput {
 public:
  ToolOutput() = default;
  ToolOutput(std::string text) : value_(std::in_place_type<std::string>, std::move(text)) {}
  ToolOutput(Content blocks) : value_(std::in_place_type<Content>, std::move(blocks)) {}
  ToolOutput(ContentBlock block) : value_(std::in_place_type<Content>) {
    std::get<Content>(value_).push_back(std::move(block));
  }
  ToolOutput(Text text) : ToolOutput(std::move(text.text)) {}
  ToolOutput(Media media) : ToolOutput(ContentBlock(std::move(media))) {}
  ToolOutput(boost::json::value value) : value_(std::in_place_type<boost::json::value>, std::move(value)) {}
  template <JsonWritable T>
  ToolOutput(const T& value) : ToolOutput(libagent::to_json(value)) {}

  /// What the model reads: text as it is, other values as JSON, "ok" for nothing, and the text among blocks.
  std::string text() const;
  /// The value; for text and blocks, `text()` as a JSON string.
  boost::json::value json() const;
  bool is_object() const;
  Content content() &&;

  /// The output as the type that the tool returned.
  template <class T>
  T as() const {
    if constexpr (std::is_same_v<T, ToolOutput>) {
      return *this;
    } else if constexpr (std::is_same_v<T, std::string>) {
      return text();
    } else if constexpr (std::is_same_v<T, Content>) {
      return ToolOutput(*this).content();
    } else if constexpr (!std::is_void_v<T>) {
      return libagent::from_json<T>(json());
    }
  }

 private:
  std::variant<std::monostate, std::string, boost::json::value, Content> value_;
};

}  // namespace libagent
