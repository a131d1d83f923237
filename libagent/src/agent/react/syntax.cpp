#include "agent/react/syntax.hpp"

#include "agent/react/markdown.hpp"

#include <libagent/core/json.hpp>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/json/stream_parser.hpp>

#include <array>

namespace libagent::detail {
namespace {

constexpr std::array<std::pair<std::string_view, Label>, 6> label_names{{{"thought", Label::thought},
                                                                         {"action input", Label::action_input},
                                                                         {"action_input", Label::action_input},
                                                                         {"action", Label::action},
                                                                         {"observation", Label::observation},
                                                                         {"final answer", Label::final_answer}}};

std::string_view take_while(std::string_view& text, std::string_view characters) {
  const auto taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

bool take_prefix(std::string_view& input, std::string_view prefix) {
  const bool found = boost::algorithm::istarts_with(input, prefix, std::locale::classic());
  if (found) input.remove_prefix(prefix.size());
  return found;
}

std::string_view strip_decoration(std::string_view text) {
  constexpr std::string_view decoration = " \t\r\n`*\"'[].";
  take_while(text, decoration);
  return text.substr(0, text.find_last_not_of(decoration) + 1);
}

std::string_view get_first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

// Whether nothing but white space and a closing fence comes before the next label or the end.
bool is_blank_section(std::string_view text) {
  take_while(text, " \t\r\n`");
  return text.empty() || match_label(text);
}

// What follows the input's label, which a further thought may precede; `text` if this action has no such label.
std::string_view skip_input_label(std::string_view text) {
  for (std::string_view rest = text; !rest.empty(); rest = trim(rest.substr(get_first_line(rest).size()))) {
    const auto label = match_label(rest);
    if (label && label->label == Label::action_input) return rest.substr(label->length);
    if (label && label->label != Label::thought) break;
  }
  return text;
}

std::optional<std::string_view> find_leading_object(std::string_view text) {
  text = skip_fence_opening(text);
  if (!text.starts_with('{')) return std::nullopt;
  json::parse_options options;
  options.max_depth = max_json_depth;
  json::stream_parser parser({}, options);
  boost::system::error_code error;
  const std::size_t used = parser.write_some(text.data(), text.size(), error);
  if (error || !parser.done()) return std::nullopt;
  return trim(text.substr(0, used));
}

}  // namespace

std::optional<LabelMatch> match_label(std::string_view line) {
  line = line.substr(0, max_label_bytes);
  std::string_view rest = line;
  take_while(rest, " \t#");
  std::string_view emphasis = take_while(rest, "*_");
  for (const auto& [name, label] : label_names) {
    if (!take_prefix(rest, name)) continue;
    if (take_prefix(rest, emphasis)) emphasis = {};
    take_while(rest, " ");
    if (!take_prefix(rest, ":") && !take_prefix(rest, "：")) return std::nullopt;
    if (take_prefix(rest, emphasis)) emphasis = {};
    return LabelMatch{label, line.size() - rest.size(), emphasis};
  }
  return std::nullopt;
}

bool is_no_action(std::string_view content) {
  content = strip_decoration(content);
  return (take_prefix(content, "none") || take_prefix(content, "n/a")) && (content.empty() || content.front() == ' ');
}

std::optional<ParsedAction> parse_action(std::string_view text) {
  text = trim(text);
  const std::string_view named = text.substr(0, text.find_first_of("\n({"));
  ParsedAction action{ToolCall{"", std::string(strip_decoration(named)), "{}"}, false};
  if (action.call.name.empty()) return std::nullopt;

  std::string_view input = text.substr(named.size());
  if (!take_prefix(input, "()")) take_prefix(input, "(");
  // A backtick on the name's line closes the name; one on a later line opens the input's fence.
  take_while(input, "`*");
  input = trim(input);
  input = skip_input_label(input);
  if (const auto object = find_leading_object(input)) {
    action.call.arguments = *object;
    action.delimited = true;
    return action;
  }
  const auto word = get_first_line(trim(input));
  if (is_blank_section(input) || is_no_action(word) || strip_decoration(word) == "null") return action;
  return std::nullopt;
}

}  // namespace libagent::detail
