#include "agent/state/call_report.hpp"

#include "agent/state/results.hpp"

#include <libagent/core/text.hpp>

#include <algorithm>
#include <array>

namespace libagent::detail {
namespace {

constexpr std::string_view report_heading = "\nThe agent's tool calls:";
constexpr std::string_view entry_prefix = "\n- ";  // Valid JSON never contains this.

constexpr std::string_view succeeded_status = " succeeded";
constexpr std::string_view failed_status = " failed";
constexpr std::string_view unknown_status = " has an unknown outcome";
constexpr std::string_view not_made_status = " was not made";

struct ReportEntry {
  std::string_view call;  // The tool and its arguments.
  std::string_view status;
};

// These two return the size of the text if it has no report.
std::size_t find_report_offset(std::string_view text) { return std::min(text.rfind(report_heading), text.size()); }
std::size_t find_report_offset(const ToolResult& result, const Text& block) {
  const auto* data = block.vendor.if_contains(call_report_key);
  return result.is_error || (data != nullptr && data->is_bool()) ? find_report_offset(block.text) : block.text.size();
}

void merge_report(std::string& report, std::string_view other) {
  if (other.starts_with(report_heading)) report.append(other.substr(report.empty() ? 0 : report_heading.size()));
}

void append_entry(std::string& report, std::string_view call, std::string_view status) {
  if (report.empty()) report = report_heading;
  report.append(entry_prefix).append(call).append(status);
}

std::vector<ReportEntry> parse_report(std::string_view report) {
  std::vector<ReportEntry> entries;
  for (std::size_t start = report.find(entry_prefix); start != std::string_view::npos;) {
    report.remove_prefix(start + entry_prefix.size());
    start = report.find(entry_prefix);
    const std::string_view line = report.substr(0, start);
    ReportEntry& entry = entries.emplace_back(ReportEntry{line, ""});
    for (const auto status : std::array{succeeded_status, failed_status, unknown_status, not_made_status}) {
      if (line.ends_with(status)) entry = {line.substr(0, line.size() - status.size()), status};
    }
  }
  return entries;
}

void append_ended_call(std::string& report, const ToolCall& call, const ToolResult& result) {
  merge_report(report, get_call_report(result));
  append_entry(report, call.name + " " + call.arguments, result.is_error ? failed_status : succeeded_status);
}

}  // namespace

std::string describe_child_calls(const RunState& child) {
  std::string report;
  for_each_answered_call(child.messages, [&](const Message& /*reply*/, const ToolCall& call, const ToolResult& result) {
    append_ended_call(report, call, result);
  });
  for (const OpenCall& open : child.open_calls) {
    merge_report(report, describe_child_calls(open));
    if (open.result) {
      append_ended_call(report, *open.call, *open.result);
    } else if (open.children.empty()) {
      append_entry(report, open.call->name + " " + open.call->arguments,
                   open.is_started ? unknown_status : not_made_status);
    }
  }
  return report;
}

std::string describe_child_calls(const OpenCall& call) {
  std::string report;
  for (const RunState& child : call.children) merge_report(report, describe_child_calls(child));
  return report;
}

std::string get_call_report(const ToolResult& result) {
  std::string report;
  for (const Text* block : parts_of<Text>(result.content)) {
    const auto* data = block->vendor.if_contains(call_report_key);
    if (data != nullptr && data->is_string()) merge_report(report, data->get_string());
    merge_report(report, std::string_view(block->text).substr(find_report_offset(result, *block)));
  }
  return report;
}

std::string extract_call_report(ToolResult& result) {
  std::string report;
  for (ContentBlock& block : result.content) {
    auto* text = std::get_if<Text>(&block);
    if (text == nullptr) continue;
    const std::size_t offset = find_report_offset(result, *text);
    merge_report(report, std::string_view(text->text).substr(offset));
    text->text.resize(offset);
  }
  return report;
}

std::string shorten_call_report(std::string_view report, std::size_t max_bytes) {
  constexpr std::size_t min_entry_bytes = 96;
  constexpr std::string_view marker = "[cut]";
  if (report.size() <= max_bytes) return std::string(report);
  const auto entries = parse_report(report);
  std::string shortened;
  for (const auto& [call, status] : entries) {
    const std::size_t entry_bytes = (max_bytes - std::min(max_bytes, report_heading.size())) / entries.size();
    const std::size_t call_bytes = std::max(min_entry_bytes, entry_bytes) - entry_prefix.size() - status.size();
    if (call.size() <= call_bytes) {
      append_entry(shortened, call, status);
    } else {
      append_entry(shortened, std::string(utf8_prefix(call, call_bytes - marker.size())).append(marker), status);
    }
  }
  return shortened;
}

std::string remove_call_arguments(std::string_view report) {
  std::string reduced;
  for (const auto& [call, status] : parse_report(report)) append_entry(reduced, call.substr(0, call.find(' ')), status);
  return reduced;
}

std::string restore_call_report(std::string text, std::string_view error_text) {
  if (find_report_offset(text) == text.size()) text.append(error_text.substr(find_report_offset(error_text)));
  return text;
}

std::string truncate_tool_error(std::string text, std::size_t max_error_bytes, std::size_t max_report_bytes) {
  const std::size_t offset = find_report_offset(text);
  std::string report = shorten_call_report(std::string_view(text).substr(offset), max_report_bytes);
  text.resize(offset);
  return clip(std::move(text), max_error_bytes) + clip(std::move(report), max_report_bytes);
}

}  // namespace libagent::detail
