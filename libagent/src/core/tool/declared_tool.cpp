#include <libagent/core/declared_tool.hpp>

#include <algorithm>

namespace libagent::detail {
namespace {

void restate(ArgInfo& declared, ArgInfo stated) {
  if (stated.doc.empty()) stated.doc = std::move(declared.doc);
  stated.hidden_default = declared.hidden_default && !stated.value && !stated.empty_default;
  declared = std::move(stated);
}

}  // namespace

std::vector<ArgInfo> merge_parameters(std::vector<ArgInfo> declared, const std::vector<ArgInfo>& stated) {
  for (const auto& info : stated) {
    const auto found = std::ranges::find(declared, info.name, &ArgInfo::name);
    if (found == declared.end()) {
      throw Error(ErrorCode::invalid_config, "the function has no parameter named '" + info.name + "'");
    }
    restate(*found, info);
  }
  const auto first_hidden = std::ranges::find(declared, true, &ArgInfo::hidden_default);
  for (auto parameter = first_hidden; parameter != declared.end(); ++parameter) {
    if (!parameter->hidden_default) {
      throw Error(ErrorCode::invalid_config,
                  "to state the default of '" + parameter->name + "', state that of '" + first_hidden->name + "' too");
    }
    if (parameter + 1 == declared.end()) break;
    parameter->doc += parameter->doc.empty() ? "" : " ";
    parameter->doc += "(Required if " + (parameter + 1)->name + " is given.)";
  }
  return declared;
}

std::size_t count_omitted(const std::vector<ArgInfo>& parameters, const boost::json::object& arguments) {
  std::size_t omitted = 0;
  std::string skipped;
  for (const auto& parameter : parameters) {
    if (!parameter.hidden_default) continue;
    if (!arguments.contains(parameter.name)) {
      ++omitted;
      skipped += (skipped.empty() ? "" : ", ") + parameter.name;
    } else if (omitted > 0) {
      throw InvalidArguments("Invalid arguments: when " + parameter.name + " is given, also give " + skipped + ".");
    }
  }
  return omitted;
}

}  // namespace libagent::detail
