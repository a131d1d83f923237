#include "agent/view/reduction.hpp"

#include "agent/state/call_report.hpp"
#include "agent/view/tool_media.hpp"
#include "support/text/message_size.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/text.hpp>

#include <boost/container_hash/hash.hpp>

#include <algorithm>
#include <cstdint>

namespace libagent::detail {
namespace {

using record::Reduction;
using record::ReductionKind;

constexpr std::string_view excerpt_marker = "\n[cut: this is an excerpt; the middle was omitted to fit the context]\n";

// The combined effect of the reductions that cover one message.
struct MessageLimits {
  bool is_withheld = false;
  bool withholds_arguments = false;  // Of the calls that a result reports.
  bool is_media_rejected = false;
  bool is_media_omitted = false;
  bool repairs_media = false;
  std::size_t max_result_bytes = SIZE_MAX;
  std::size_t max_text_bytes = SIZE_MAX;

  bool operator==(const MessageLimits&) const = default;
};

// Sets only the limits that can change `message`.
MessageLimits get_message_limits(const Message& message, MessagePosition position,
                                 std::span<const Reduction> reductions) {
  const MessageSize size = measure_size(message);
  const bool has_media = size.media_count > 0;
  MessageLimits limits{.repairs_media = has_media && !position.is_query && message.role() != Role::assistant};
  const ReductionKind withholding_kind =
      message.role() == Role::assistant ? ReductionKind::reply_withheld : ReductionKind::withheld;
  for (const Reduction& reduction : reductions) {
    if (!reduction.covers(position.value)) continue;
    const bool is_result = message.role() == Role::tool;
    if (reduction.kind == withholding_kind) limits.is_withheld = true;
    if (reduction.kind == ReductionKind::reply_withheld) limits.withholds_arguments = is_result;
    if (reduction.kind == ReductionKind::media_rejected) limits.is_media_rejected = has_media;
    if (reduction.kind == ReductionKind::media_omitted) limits.is_media_omitted = has_media;
    if (size.text_bytes <= reduction.max_bytes) continue;
    if (reduction.kind == ReductionKind::result_excerpt && is_result)
      limits.max_result_bytes = std::min(limits.max_result_bytes, reduction.max_bytes);
    if (reduction.kind == ReductionKind::text_excerpt && !is_result)
      limits.max_text_bytes = std::min(limits.max_text_bytes, reduction.max_bytes);
  }
  return limits;
}

// Keeps the start and the end of `text`, which must be longer than `max_bytes`.
std::string make_excerpt(std::string_view text, std::size_t max_bytes) {
  const std::size_t kept_bytes = max_bytes - std::min(max_bytes, excerpt_marker.size());
  std::size_t tail_start = text.size() - kept_bytes / 4;
  while (tail_start < text.size() && (text[tail_start] & 0xC0) == 0x80) ++tail_start;
  return std::string(utf8_prefix(text, kept_bytes - kept_bytes / 4))
      .append(excerpt_marker)
      .append(text.substr(tail_start));
}

std::optional<ContentBlock> replace_media(const Media& media, const MessageLimits& limits) {
  if (limits.is_media_rejected) return make_media_marker(media, "the provider rejected it");
  if (limits.is_media_omitted) return make_media_marker(media, "it does not fit the context");
  return limits.repairs_media ? repair_tool_media(media) : std::nullopt;
}

// Every call of `report` stays, even if that exceeds `limits.max_result_bytes`.
Text append_call_report(std::string text, std::string_view report, const MessageLimits& limits) {
  Text block{std::move(text.append(shorten_call_report(report, limits.max_result_bytes)))};
  if (!report.empty()) block.vendor[call_report_key] = true;
  return block;
}

ToolResult withhold_result(const ToolResult& result, const MessageLimits& limits) {
  std::string report = get_call_report(result);
  if (limits.withholds_arguments) report = remove_call_arguments(report);
  const char* marker = "[The call ended. Its result is withheld, because a request was rejected.]";
  return {result.call_id, result.name, {append_call_report(marker, report, limits)}, result.is_error};
}

// Each returns the replacement of a part, or `std::nullopt` to keep the part.
struct ReducePart {
  using Replacement = std::optional<Part>;

  Replacement operator()(const Reasoning& /*reasoning*/) const { return std::nullopt; }

  Replacement operator()(const Text& text) const {
    if (text.text.size() <= limits.max_text_bytes) return std::nullopt;
    return Text{make_excerpt(text.text, limits.max_text_bytes), text.vendor};
  }

  Replacement operator()(const Media& media) const {
    auto block = replace_media(media, limits);
    if (!block) return std::nullopt;
    return std::visit([](auto& held) { return Part(std::move(held)); }, *block);
  }

  // The arguments must remain a JSON object, in which escaping can make one byte six.
  Replacement operator()(const ToolCall& call) const {
    if (call.arguments.size() <= limits.max_text_bytes) return std::nullopt;
    json::object arguments;
    arguments["excerpt"] = make_excerpt(call.arguments, limits.max_text_bytes / 6);
    return ToolCall{call.id, call.name, json_text(arguments), call.vendor};
  }

  Replacement operator()(const ToolResult& result) const {
    if (limits.is_withheld || limits.withholds_arguments) return withhold_result(result, limits);
    ToolResult reduced{result.call_id, result.name, {}, result.is_error};
    const bool replaces_media = std::ranges::any_of(
        parts_of<Media>(result.content), [&](const Media* media) { return replace_media(*media, limits).has_value(); });
    if (!replaces_media && measure_size(result).text_bytes <= limits.max_result_bytes) return std::nullopt;
    for (const ContentBlock& block : result.content) {
      const auto* media = std::get_if<Media>(&block);
      auto replacement = media != nullptr ? replace_media(*media, limits) : std::nullopt;
      reduced.content.push_back(std::move(replacement).value_or(block));
    }
    if (measure_size(reduced).text_bytes <= limits.max_result_bytes) return reduced;
    const std::string report = extract_call_report(reduced);
    std::string text = result_text(reduced.content);
    if (text.size() > limits.max_result_bytes) text = make_excerpt(text, limits.max_result_bytes);
    Text excerpt = append_call_report(std::move(text), report, limits);
    std::erase_if(reduced.content, [](const ContentBlock& block) { return std::holds_alternative<Text>(block); });
    reduced.content.emplace(reduced.content.begin(), std::move(excerpt));
    return reduced;
  }

  const MessageLimits& limits;
};

// The result has no `origin` and no `vendor` data, because a signature is invalid without the reasoning that it covers.
Message withhold_message(const Message& message) {
  const auto calls = parts_of<ToolCall>(message.parts());
  std::vector<Part> parts{Text{calls.empty() ? "[This message is withheld, because a request was rejected.]"
                                             : "[The arguments are withheld, because a request was rejected.]"}};
  for (const ToolCall* call : calls) parts.emplace_back(ToolCall{call->id, call->name, "{}"});
  return {message.role(), std::move(parts)};
}

std::optional<Message> apply_limits(const Message& message, const MessageLimits& limits) {
  if (limits.is_withheld && message.role() != Role::tool) return withhold_message(message);
  std::vector<std::optional<Part>> replacements;
  replacements.reserve(message.parts().size());
  for (const Part& part : message.parts()) replacements.push_back(std::visit(ReducePart{limits}, part));
  if (std::ranges::none_of(replacements, [](const auto& part) { return part.has_value(); })) return std::nullopt;
  std::vector<Part> parts;
  parts.reserve(replacements.size());
  for (auto& replacement : replacements)
    parts.push_back(std::move(replacement).value_or(message.parts()[parts.size()]));
  return Message(message.role(), std::move(parts), message.origin());
}

bool implies_reduction(const Reduction& wider, const Reduction& narrower) {
  return wider.kind == narrower.kind && wider.from <= narrower.from && wider.to >= narrower.to &&
         wider.max_bytes <= narrower.max_bytes && (narrower.by_policy || !wider.by_policy);
}

}  // namespace

void add_reduction(std::vector<Reduction>& reductions, const Reduction& added) {
  const auto implies_added = [&](const Reduction& other) { return implies_reduction(other, added); };
  if (added.from >= added.to || std::ranges::any_of(reductions, implies_added)) return;
  std::erase_if(reductions, [&](const Reduction& other) { return implies_reduction(added, other); });
  const auto adjacent = std::ranges::find_if(reductions, [&](const Reduction& other) {
    return other == Reduction{added.kind, other.from, added.from, added.max_bytes, added.by_policy};
  });
  if (adjacent == reductions.end()) return reductions.push_back(added);
  adjacent->to = added.to;
}

Message reduce_message(const Message& message, MessagePosition position, std::span<const Reduction> reductions) {
  const MessageLimits limits = get_message_limits(message, position, reductions);
  if (limits == MessageLimits()) return message;
  std::size_t key = std::hash<std::string_view>()("reduction");
  for (const bool flag : {limits.is_withheld, limits.withholds_arguments, limits.is_media_rejected,
                          limits.is_media_omitted, limits.repairs_media})
    boost::hash_combine(key, flag);
  boost::hash_combine(key, limits.max_result_bytes);
  boost::hash_combine(key, limits.max_text_bytes);
  return message.memo().get(key, [&] { return apply_limits(message, limits); }).value_or(message);
}

ToolResult shorten_result(const ToolResult& result, std::size_t max_bytes) {
  const MessageLimits limits{.is_media_omitted = true, .max_result_bytes = max_bytes};
  auto shortened = ReducePart{limits}(result);
  if (!shortened) return result;
  return std::get<ToolResult>(std::move(*shortened));
}

}  // namespace libagent::detail
