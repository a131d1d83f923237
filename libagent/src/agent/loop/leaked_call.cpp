#include "agent/loop/leaked_call.hpp"

#include "agent/loop/call_markup.hpp"
#include "support/json/json_parser.hpp"
#include "support/text/text_pattern.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/text.hpp>

#include <algorithm>

namespace libagent::detail {
namespace {

struct CodeBlock {
  std::size_t offset = 0;  // Of the opening fence.
  std::string_view language;
  std::string_view content;
};

struct MaskedText {
  std::string prose;                     // The text with each byte of its code and block quotes replaced by a backtick.
  std::optional<CodeBlock> final_block;  // The code block that ends the text.
};

void mask_code_spans(std::span<char> line) {
  const auto is_backtick = [](char byte) { return byte == '`'; };
  for (auto start = std::ranges::find(line, '`'); start != line.end();) {
    const auto end = std::find(std::find_if_not(start, line.end(), is_backtick), line.end(), '`');
    if (end == line.end()) return;
    std::fill(start, end, '`');
    start = std::find(std::find_if_not(end, line.end(), is_backtick), line.end(), '`');
  }
}

MaskedText mask_quotations(std::string_view text) {
  MaskedText masked{std::string(text), std::nullopt};
  std::string_view fence;  // Empty outside a code block.
  std::size_t content_offset = 0;
  for (std::size_t offset = 0; offset < text.size();) {
    const std::size_t end = std::min(text.find('\n', offset), text.size());
    const std::string_view line = trim(text.substr(offset, end - offset));
    const std::span<char> output(masked.prose.data() + offset, end - offset);
    const std::string_view marker = line.substr(0, line.find_first_not_of("`~"));
    bool is_quoted = true;
    if (!fence.empty()) {
      if (line == marker && line.starts_with(fence)) {
        fence = {};
      } else {
        masked.final_block->content = text.substr(content_offset, end - content_offset);
      }
    } else if (marker.size() >= 3 && line.find('`', marker.size()) == std::string_view::npos) {
      fence = marker;
      content_offset = end + 1;
      masked.final_block = CodeBlock{offset, trim(line.substr(marker.size())), {}};
    } else {
      masked.final_block.reset();
      is_quoted = line.starts_with("> ");
    }
    is_quoted ? void(std::ranges::fill(output, '`')) : mask_code_spans(output);
    offset = end + 1;
  }
  return masked;
}

// Servers without a reasoning parser leave the reasoning in the text, where a model may draft a call.
std::string_view skip_reasoning(std::string_view text) {
  constexpr std::string_view closing_tag = "</think>";
  const std::size_t offset = text.find(closing_tag);
  const std::string_view rest = offset == std::string_view::npos ? "" : trim(text.substr(offset + closing_tag.size()));
  return rest.empty() ? text : rest;
}

std::string_view get_last_sentence(std::string_view text) {
  text = trim(text);
  for (std::size_t index = text.size(); index > 1; --index) {
    const bool follows_period =
        text[index - 1] == ' ' && std::string_view(".!?").find(text[index - 2]) != std::string_view::npos;
    if (text[index - 1] == '\n' || (follows_period && !text.substr(0, index).ends_with("e.g. ")))
      return text.substr(index);
  }
  return text;
}

bool announces_action(std::string_view sentence) {
  static const TextPattern intent(R"(\b(?:let me|let(?:'|’)s|I(?:'|’)ll|I will|I need to|going to|calling)\b)");
  static const TextPattern demonstration(R"(\b(?:show|explain|illustrate|demonstrate|examples?\s|example:))");
  return intent.matches(sentence) && !demonstration.matches(sentence);
}

bool introduces_example(std::string_view sentence) {
  static const TextPattern cue(
      R"(\b(?:examples?|sample|formats?|formatted|syntax|markup|templates?|tags?|tokens?|like|such as|as follows|e\.g|)"
      R"(for instance|would|how|emits?|writes?|wraps?|outputs?|produces?|uses|sends|contains?|says|shape|form)(?:[^\w.]|\.\s|\.?\z))");
  // A finished sentence, such as "I will read the examples.", does not lead into what follows it.
  const bool is_finished = (sentence.ends_with('.') && !sentence.ends_with("e.g.")) || sentence.ends_with('!');
  return !is_finished && cue.matches(sentence) && !announces_action(sentence);
}

// Whether the call at `offset` is the reply's own, rather than a part of a sentence or an example.
bool is_attempted_call(std::string_view prose, std::size_t offset) {
  const std::string_view preamble = prose.substr(0, offset);
  const std::string_view sentence = get_last_sentence(preamble);
  if (sentence.empty()) return true;
  if (preamble.ends_with('"') || preamble.ends_with('\'') || preamble.ends_with("“") || introduces_example(sentence))
    return false;
  const auto ends_with_any = [](std::string_view text, std::string_view bytes) {
    return bytes.find(text.back()) != std::string_view::npos;
  };
  const bool starts_line = preamble.substr(preamble.find_last_not_of(" \t\r\n")).find('\n') != std::string_view::npos;
  return starts_line || ends_with_any(sentence, ".!?") || ends_with_any(prose, ">}])") || announces_action(sentence);
}

bool is_attempted_call_block(std::string_view text, const CodeBlock& block, const ToolSpecs& tools) {
  const std::string_view sentence = get_last_sentence(text.substr(0, block.offset));
  const std::string_view content = trim(block.content);
  if (block.language == "tool_code" || block.language.starts_with("tool_call")) return !introduces_example(sentence);
  if (!sentence.empty() && !announces_action(sentence)) return false;
  const auto is_named = [&](const ToolSpec& tool) {
    return content.substr(0, 200).find(tool.name) != std::string_view::npos;
  };
  return find_untagged_call(content, tools) == 0 ||
         (find_tagged_call(content) == 0 && std::ranges::any_of(tools.all(), is_named));
}

}  // namespace

bool contains_leaked_call(std::string_view text, const ToolSpecs& tools) {
  // Every supported syntax has one of these, and many answers have none.
  if (std::ranges::none_of(text, [](char byte) { return byte == '<' || byte == '[' || byte == '{' || byte == '('; }))
    return false;
  text = skip_reasoning(trim(text));
  // The strings and nested objects of a JSON answer are data.
  if ((text.starts_with('{') || text.starts_with('[')) && is_valid_json(text))
    return find_untagged_call(text, tools) == 0;
  const MaskedText masked = mask_quotations(text);
  if (masked.final_block && is_attempted_call_block(text, *masked.final_block, tools)) return true;
  const std::string_view prose = masked.prose;
  auto offset = find_tagged_call(prose);
  if (!offset) offset = find_untagged_call(prose, tools);
  return offset ? is_attempted_call(prose, *offset) : ends_with_closing_tag(prose);
}

}  // namespace libagent::detail
