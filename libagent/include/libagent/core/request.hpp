#pragma once

#include <libagent/core/message.hpp>
#include <libagent/core/schema.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace libagent {

using Headers = std::vector<std::pair<std::string, std::string>>;

/// What a model is told about a tool, or about the answer that it must give.
struct ToolSpec {
  std::string name;
  std::string description;
  Schema schema;
};

/// The tools of a request. Immutable, so a copy is cheap and each provider encodes them once.
class ToolSpecs {
 public:
  ToolSpecs() = default;
  explicit ToolSpecs(std::vector<ToolSpec> specs) {
    auto data = std::make_shared<Data>();
    data->specs = std::move(specs);
    data_ = std::move(data);
  }

  std::span<const ToolSpec> all() const { return data_ ? data_->specs : std::span<const ToolSpec>(); }
  bool empty() const { return all().empty(); }
  /// Only when not empty.
  const Memo& memo() const { return data_->memo; }

 private:
  struct Data {
    std::vector<ToolSpec> specs;
    Memo memo;
  };
  std::shared_ptr<const Data> data_;
};

struct ToolChoice {
  enum class Mode : std::uint8_t { automatic, none, required };

  // Not an aggregate: GCC 12 mistakes a string that is nested this deep in braced options for uninitialised.
  ToolChoice(Mode chosen = Mode::automatic, std::string name = "");

  Mode mode;
  std::string tool;  ///< With `required`: the one tool that must be called.

  static ToolChoice none() { return {Mode::none}; }
  static ToolChoice required(std::string tool = "") { return {Mode::required, std::move(tool)}; }
};

BOOST_DEFINE_ENUM_CLASS(ReasoningEffort, none, minimal, low, medium, high, xhigh, max)

/// What is not set is not sent.
struct ModelSettings {
  std::optional<double> temperature{};
  std::optional<double> top_p{};
  std::optional<int> max_tokens{};
  std::optional<std::int64_t> seed{};
  std::vector<std::string> stop{};
  std::optional<ReasoningEffort> reasoning_effort{};
  ToolChoice tool_choice{};  ///< An agent's or a model's `required` ends with the turn's first tool result.
  std::optional<bool> parallel_tool_calls{};
  /// Merged into the request's body as a JSON merge patch: objects merge, and null removes a field.
  boost::json::object extra_body{};
};

/// One call of a model.
struct Request {
  std::vector<Message> messages{};  ///< System messages may stand anywhere; providers get them joined, first.
  ToolSpecs tools{};
  ModelSettings settings{};
  /// If set, the reply's text is to be JSON of this schema.
  std::shared_ptr<const ToolSpec> output{};
  /// A limiter shares its capacity fairly between tenants. Never sent.
  std::string tenant{};
  /// Whether the current turn has a tool result. Need not be set if that result is the last message.
  bool has_tool_results = false;
};

}  // namespace libagent
