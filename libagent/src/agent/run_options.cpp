#include <libagent/agent/run_options.hpp>

namespace libagent {
namespace {

template <class Field, class Value>
RunSettings& set_field(RunSettings& settings, Field& field, Value& value) {
  field = std::move(value);
  return settings;
}

template <class Value>
RunSettings& append_to_field(RunSettings& settings, std::vector<Value>& field, Value& value) {
  field.push_back(std::move(value));
  return settings;
}

}  // namespace

RunSettings::RunSettings() = default;
RunSettings::RunSettings(Values values) : values_(std::move(values)) {}
RunSettings::RunSettings(const RunSettings& other) = default;
RunSettings::RunSettings(RunSettings&& other) noexcept = default;
RunSettings& RunSettings::operator=(const RunSettings& other) = default;
RunSettings& RunSettings::operator=(RunSettings&& other) noexcept = default;
RunSettings::~RunSettings() = default;

RunSettings::RunSettings(RunOptions options)
    : values_{std::string(options.session_id), std::string(options.run_id), options.max_steps, options.timeout,
              std::string(options.tenant)} {}

RunSettings& RunSettings::resume(std::string id) {
  values_.resuming = true;
  return run_id(std::move(id));
}

RunSettings& RunSettings::session_id(std::string id) { return set_field(*this, values_.session_id, id); }
RunSettings& RunSettings::run_id(std::string id) { return set_field(*this, values_.run_id, id); }
RunSettings& RunSettings::metadata(boost::json::value metadata) { return set_field(*this, values_.metadata, metadata); }
RunSettings& RunSettings::max_steps(int steps) { return set_field(*this, values_.max_steps, steps); }
RunSettings& RunSettings::timeout(Duration timeout) { return set_field(*this, values_.timeout, timeout); }
RunSettings& RunSettings::tenant(std::string tenant) { return set_field(*this, values_.tenant, tenant); }
RunSettings& RunSettings::history(std::vector<Message> messages) { return set_field(*this, values_.history, messages); }
RunSettings& RunSettings::output(std::shared_ptr<const ToolSpec> spec) {
  return set_field(*this, values_.output, spec);
}
RunSettings& RunSettings::decide(Decision decision) { return append_to_field(*this, values_.decisions, decision); }
RunSettings& RunSettings::attach(Media media) { return append_to_field(*this, values_.attachments, media); }
RunSettings& RunSettings::add_tool(Tool tool) { return append_to_field(*this, values_.extra_tools, tool); }
RunSettings& RunSettings::remove_tool(std::string name) { return append_to_field(*this, values_.removed_tools, name); }
RunSettings& RunSettings::only_tools(std::vector<std::string> names) {
  return set_field(*this, values_.only_tools, names);
}
RunSettings& RunSettings::set_tool_result(std::string call_id, ToolOutput output) {
  values_.tool_results.push_back({std::move(call_id), std::move(output)});
  return *this;
}

RunSettings& RunSettings::set_tool_error(std::string call_id, std::string message) {
  values_.tool_results.push_back({std::move(call_id), std::move(message), true});
  return *this;
}

RunSettings& RunSettings::on_event(std::function<void(const Event&)> listener) {
  return set_field(*this, values_.on_event, listener);
}

}  // namespace libagent
