#include "agent/react/reader.hpp"

#include "agent/react/syntax.hpp"

#include <libagent/core/text.hpp>

#include <algorithm>

namespace libagent::detail {
namespace {

constexpr std::string_view think_open = "<think>";
constexpr std::string_view think_close = "</think>";
constexpr std::string_view code_fence = "```";
constexpr std::string_view unparsed_key = "react_unparsed";

constexpr const char* format_reminder =
    "Your reply was not in the required format. To use a tool, write the line \"Action: \" with its name, then the "
    "line "
    "\"Action Input: \" with one JSON object. To answer, write a line that starts with \"Final Answer: \".";

// Some chat templates put the opening think tag in the prompt, so the reply has only the closing one.
std::string_view strip_unopened_think(std::string_view text) {
  const std::size_t close = text.find(think_close);
  if (close == std::string_view::npos || text.find(think_open) < close) return text;
  // Unless a step follows it, the tag is something that an answer or an input mentions.
  const std::string_view after = text.substr(close + think_close.size());
  for (std::size_t line = 0; line < after.size(); line = std::min(after.find('\n', line), after.size()) + 1) {
    const auto label = match_label(after.substr(line));
    if (label && (label->label == Label::action || label->label == Label::final_answer)) return after;
  }
  return text;
}

}  // namespace

bool is_unparsed(const Message& message) {
  return std::ranges::any_of(parts_of<Text>(message.parts()),
                             [](const Text* text) { return text->vendor.contains(unparsed_key); });
}

void ReActReader::on_text(std::string_view delta) {
  state_.text += delta;
  advance(false);
}

void ReActReader::on_restart() {
  state_ = ParserState();
  ForwardingObserver::on_restart();
}

void ReActReader::enter_section(Section section, std::size_t start) {
  state_.section = section;
  state_.start = state_.scanned = state_.answer_start = start;
  if (section == Section::action || section == Section::answer) {
    state_.thought = std::string(trim(state_.thought));
    if (!state_.thought.empty()) on_thought(state_.thought);
  }
}

void ReActReader::advance(bool at_end) {
  while ((state_.section == Section::thought && read_thought_line(at_end)) ||
         (state_.section == Section::think_tags && read_think_tags(at_end))) {
  }
  if (state_.section == Section::answer) read_answer(at_end);
}

// True if it consumed something.
bool ReActReader::read_thought_line(bool at_end) {
  const std::string_view text = state_.text;
  if (state_.start == text.size()) return false;
  const std::size_t newline = text.find('\n', state_.scanned);
  const bool is_complete = at_end || newline != std::string_view::npos;
  const std::size_t end = newline != std::string_view::npos ? newline + 1 : text.size();
  const std::string_view line = text.substr(state_.start, end - state_.start);
  const auto label = match_label(line);

  // Emphasis may still close after the colon, so the answer starts only once something else has come.
  if (label && label->label == Label::final_answer &&
      (is_complete || line.size() >= label->length + label->unclosed.size())) {
    if (!label->unclosed.empty()) state_.closing_delimiter = label->unclosed;
    enter_section(Section::answer, state_.start + label->length);
    return true;
  }
  const bool is_action = label && label->label == Label::action;
  const std::size_t indent = label && label->label == Label::thought ? label->length : 0;
  const std::size_t tag = line.substr(0, max_label_bytes).find_first_not_of(" \t", indent);
  state_.scanned = end;
  if (tag != std::string_view::npos && line.substr(tag).starts_with(think_open)) {
    enter_section(Section::think_tags, state_.start + tag + think_open.size());
    return true;
  }
  if (!is_complete) return false;
  if (is_action && !is_no_action(line.substr(label->length))) {
    enter_section(Section::action, state_.start + label->length);
  } else {
    take_thought_line(line);
    state_.start = end;
  }
  return true;
}

void ReActReader::take_thought_line(std::string_view line) {
  const auto label = match_label(line);
  if (trim(line).starts_with(code_fence)) {
    state_.closing_delimiter = state_.closing_delimiter.empty() ? code_fence : "";
  } else if (!label || label->label == Label::thought) {
    state_.thought += line.substr(label ? label->length : 0);
  }
}

bool ReActReader::read_think_tags(bool at_end) {
  const std::string_view rest = std::string_view(state_.text).substr(state_.start);
  const std::size_t close = rest.find(think_close);
  const std::size_t held = at_end ? 0 : std::min(rest.size(), think_close.size() - 1);
  const auto reasoning = utf8_prefix(rest, close != std::string_view::npos ? close : rest.size() - held);
  if (!reasoning.empty()) on_reasoning(reasoning);
  state_.start += reasoning.size();
  if (close == std::string_view::npos) return false;
  enter_section(Section::thought, state_.start + think_close.size());
  return true;
}

// Holds back trailing white space and what may be the closing delimiter, and skips leading white space.
void ReActReader::read_answer(bool at_end) {
  const std::string_view text = state_.text;
  const std::string_view space = " \t\r\n";
  const auto is_held = [&](char c) {
    return space.find(c) != std::string_view::npos || state_.closing_delimiter.find(c) != std::string::npos;
  };
  std::size_t end = text.size();
  if (at_end) {
    end = text.find_last_not_of(space) + 1;
    if (text.substr(0, end).ends_with(state_.closing_delimiter))
      end = text.find_last_not_of(space, end - state_.closing_delimiter.size() - 1) + 1;
  } else {
    while (end > state_.scanned && is_held(text[end - 1])) --end;
    if (end == std::exchange(state_.scanned, text.size())) return;
  }
  if (state_.start == state_.answer_start) {
    state_.start = state_.answer_start = std::min(text.find_first_not_of(space, state_.start), text.size());
  }
  if (end <= state_.start) return;
  ForwardingObserver::on_text(text.substr(state_.start, end - state_.start));
  state_.start = end;
}

// The reply's own text counts, whatever was streamed: a model need not stream, and a wrapper may have changed it.
void ReActReader::read_complete_text(std::string_view text) {
  if (text != state_.text) {
    on_restart();
    state_.text = text;
  }
  advance(true);
}

void ReActReader::rewrite(Reply& reply) {
  if (!reply.tool_calls().empty()) return;
  // A call that the finish reason announces may be the action in the text.
  if (reply.finish == FinishReason::tool_calls) reply.correction.clear();
  if (!reply.correction.empty()) return;
  const std::string raw = to_valid_utf8(reply.text());
  read_complete_text(strip_unopened_think(raw));
  reply.parts.clear();
  if (state_.section == Section::answer) {
    reply.parts.emplace_back(Text{state_.text.substr(state_.answer_start, state_.start - state_.answer_start)});
    return;
  }
  auto action = state_.section == Section::action ? parse_action(std::string_view(state_.text).substr(state_.start))
                                                  : std::nullopt;
  // A model that invents observations may run into the token limit long after its action was complete.
  const bool finished = reply.finish == FinishReason::stop || reply.finish == FinishReason::tool_calls;
  if (action && (finished || (reply.finish == FinishReason::length && action->delimited))) {
    if (!state_.thought.empty()) reply.parts.emplace_back(Text{state_.thought});
    reply.parts.emplace_back(std::move(action->call));
    reply.finish = FinishReason::tool_calls;
    return;
  }
  Text unparsed{raw};
  unparsed.vendor[unparsed_key] = true;
  reply.parts.emplace_back(std::move(unparsed));
  reply.correction = format_reminder;
}

}  // namespace libagent::detail
