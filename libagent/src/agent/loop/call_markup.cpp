#include "agent/loop/call_markup.hpp"

#include "support/text/text_pattern.hpp"

#include <libagent/core/text.hpp>

#include <algorithm>
#include <array>

namespace libagent::detail {

std::optional<std::size_t> find_tagged_call(std::string_view text) {
  static const TextPattern pattern(
      // Hermes, Qwen, GLM, Granite, Nemotron, MiniMax, Seed, LongCat and the wrapper of Claude's calls.
      R"(<(?:\w+[:_])?(?:tool_?calls?|tool_use|function_?calls?)(?: [^<>\n]*)?>)"
      R"((?:\s*(?:[{\[]|<[^/]|```|\z)|\s*[\w.-]+(?:[({<]|\s*\n|\z))|)"
      // Qwen's XML and Llama's custom tools, also without the outer tags.
      R"re(<function="?[\w.-]+"?>?\s*(?:[{(]|<param|</function|\z)|<parameter=[\w.-]+>[^<]*</parameter>|)re"
      // Claude and MiniMax.
      R"(<(?:\w+:)?invoke name=["'][^"'<>]+["']\s*(?:/>|>\s*(?:<|\z))|)"
      // GLM.
      R"([\w.-]*\s*<arg_key>[^<]*</arg_key>\s*<arg_value>|)"
      // Mistral.
      R"(\[TOOL_(?:CALLS?|REQUEST)\]\s*(?:[\[{]|[\w.-]+\s*[\[{(]|\z)|[\w.-]+\[ARGS\]\s*\{|)"
      // Llama's built-in tools.
      R"(<\|python_(?:tag|start)\|>(?:\S|\s*[\n{\[]|\s*[\w.]+\(|\z)|)"
      // DeepSeek, Kimi, Phi, Granite, LFM, Command, InternLM and Gemma. DeepSeek's bars are full-width.
      R"(<(?:\||｜)(?:(?:tool|function)(?:_|▁| )(?:calls?|sep)|(?:start_action|action_start))[^<>\s]*>)"
      R"((?:\s*(?:[<{\[]|\z)|\s*[\w.:-]+\s*[<{(\n])|<start_function_call>\s*call|functools\[\s*\{|)"
      R"(\bfunctions\.[\w.-]+:\d+\s*[<{]|)"
      // DeepSeek's DSML.
      R"(<\s*(?:\||｜)+\s*DSML\s*(?:\||｜)+\s*[\w-]+(?:\s+name=|>\s*(?:<|\z))|)"
      // Harmony, with or without its special tokens.
      R"((?:<\|start\|>assistant)?(?:<\|channel\|>|assistant)?(?:commentary|analysis)? ?to=functions\.[\w.-]+[^\n{]{0,60}\s*\{|)"
      R"(<\|channel\|>\s*(?:commentary|analysis) to=[\w.-]+[^\n{]{0,60}<\|message\|>|)"
      // Gemini.
      R"((?:<tool_code>|(?m:^)tool_code)\s*(?:\{|[\w.]+\()|(?:print\()?default_api\.\w+\(|call:default_api:\w+\s*\{)");
  const auto match = pattern.find(text);
  if (!match) return std::nullopt;
  return text.find_first_not_of(" \t\r\n", match->offset);
}

std::optional<std::size_t> find_untagged_call(std::string_view text, const ToolSpecs& tools) {
  if (tools.empty()) return std::nullopt;
  // Each captures the tool's name.
  static const std::array<TextPattern, 7> patterns{{
      // {"name": ..., "arguments": ...}, perhaps in an array or in the envelope of an API.
      {R"re((?:\[\s*)?\{(?:\s*"(?:type|id|index|call_id|role|content)"\s*:[^,{}]*,|)re"
       R"re(\s*"(?:function|function_?calls?|tool_?calls?|tool_uses?)"\s*:\s*\[?\s*\{)*)re"
       R"re(\s*["'](?:name|tool|tool_name|function|function_name|action|recipient_name)["']\s*:\s*)re"
       R"re(["'](?:functions\.)?([^"'\s]+)["']\s*,(?:\s*"(?:type|id|call_id)"\s*:[^,{}]*,)*)re"
       R"re(\s*["'](?:arguments|args|parameters|params|input|tool_input|tool_args|action_input)["']\s*:)re"},
      // The same with the name last.
      {R"re((?s)(?:\[\s*)?\{\s*"(?:arguments|args|parameters)"\s*:.*"name"\s*:\s*"([^"\s]+)"\s*\})re"},
      // name(key=value) or name({...}), alone or in a list, on the last lines.
      {R"re((?m:^)\[?(?:functions\.|print\()?([\w.-]+)\()re"
       R"re((?:\s*(?:\w+\s*=|\{)(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^()"']|\([^()]*\))*)?\)(?:,(?s:.*)\]|[\])])?\s*\z)re"},
      // name{...}, which remains when a server strips the special tokens.
      {R"re((?m:^)(?:functions\.|call:)?([\w.-]+)\s*\{\s*(?:"(?s:.*))?\}\s*\z)re"},
      // <name><key>value</key></name>
      {R"re((?m:^)<([\w.-]+)>\s*(?:<\w+>|\{)(?s:.*)</[\w.-]+>\s*\z)re"},
      // <function name="name"><parameter ...>, which ordinary XML has too.
      {R"re(<function name="?([\w.-]+)"?>\s*(?:[{(]|<param|</function))re"},
      // A gateway's rendering of a call, which models imitate.
      {R"re(\[(?:tool[ _]call|calling(?: tool| function)?|called(?: tool)?):? ([\w.-]+)(?:\(|\]| with | \{))re"},
  }};
  for (const TextPattern& pattern : patterns) {
    const auto match = pattern.find(text);
    if (match && std::ranges::find(tools.all(), match->group, &ToolSpec::name) != tools.all().end())
      return match->offset;
  }
  return std::nullopt;
}

bool ends_with_closing_tag(std::string_view text) {
  static const TextPattern pattern(
      R"((?:[}\])\n]|</[^<>]+>)\s*(?:</(?:\w+[:_])?(?:tool_?calls?|function_?calls?)>|</(?:\||｜)+DSML[^<>]*>|)"
      R"(<(?:\||｜)(?:call|tool(?:_|▁)call[^<>\s]*end)(?:\||｜)>)\z|</parameter>\s*</invoke>\z)");
  return pattern.matches(trim(text));
}

}  // namespace libagent::detail
