#pragma once

#include <libagent/core/memo.hpp>

#include <boost/describe/enum.hpp>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>

#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace libagent {

BOOST_DEFINE_ENUM_CLASS(Role, system, user, assistant, tool)

// A part's `vendor` holds what a provider wants back unchanged, such as a signature. Only the model that is the
// message's `origin` is ever sent it.

struct Text {
  std::string text;
  boost::json::object vendor{};
};

/// An image, a PDF or another file: its bytes, or else a URL for the provider to fetch.
struct Media {
  std::string media_type;  ///< Such as `image/png` or `application/pdf`.
  std::string bytes{};
  std::string url{};
  std::string filename{};

  bool is_image() const { return media_type.starts_with("image/"); }
};

using ContentBlock = std::variant<Text, Media>;
using Content = std::vector<ContentBlock>;

struct Reasoning {
  std::string text;
  boost::json::object vendor{};
};

struct ToolCall {
  std::string id;
  std::string name;
  std::string arguments;  ///< As the model wrote them, except for `wire_keys`, so perhaps not valid JSON.
  boost::json::object vendor{};
  /// Maps a top-level key of `arguments` to the key that the model wrote, if the provider rejects the tool's own key.
  boost::json::object wire_keys{};
};

/// Starts the id of a call that came without a usable one.
inline constexpr std::string_view own_call_id_prefix = "call_own";

struct ToolResult {
  std::string call_id;
  std::string name;
  Content content;
  bool is_error = false;
};

using Part = std::variant<Text, Media, Reasoning, ToolCall, ToolResult>;

/// The parts or blocks of one type, in order.
template <class T, class Variants>
std::vector<const T*> parts_of(const Variants& parts) {
  std::vector<const T*> found;
  for (const auto& part : parts) {
    if (const auto* match = std::get_if<T>(&part)) found.push_back(match);
  }
  return found;
}

/// The text of the parts or blocks of one type, joined.
template <class T = Text, class Variants>
std::string text_of(const Variants& parts) {
  std::string text;
  for (const auto& part : parts) {
    if (const auto* match = std::get_if<T>(&part)) text += match->text;
  }
  return text;
}

/// The text blocks of a tool's result, a line apart.
std::string result_text(const Content& content);

/// One turn of a conversation, in no provider's format. Immutable, so a copy is cheap and safe on any thread.
/// The results of one turn's calls share one message, in call order.
class Message {
 public:
  /// Bytes that are not UTF-8 are replaced. `origin` names the model that wrote an assistant message.
  Message(Role role, std::vector<Part> parts, std::string origin = "");

  static Message system(std::string text);
  static Message user(std::string text, std::vector<Media> attachments = {});
  static Message assistant(std::string text);

  Role role() const { return data_->role; }
  const std::vector<Part>& parts() const { return data_->parts; }
  const std::string& origin() const { return data_->origin; }
  std::string text() const { return text_of(parts()); }
  const Memo& memo() const { return data_->memo; }

 private:
  struct Data {
    Role role{};
    std::vector<Part> parts;
    std::string origin;
    Memo memo;
  };
  std::shared_ptr<const Data> data_;
};

/// Throws `Error` with `invalid_config` unless each call is answered, in order, by the message after it, and each
/// result answers such a call. Every provider refuses a history that breaks this.
void check_calls_are_answered(std::span<const Message> messages);

}  // namespace libagent
