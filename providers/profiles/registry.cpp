#include "profiles/registry.hpp"

#include "profiles/builtin_profiles.hpp"

#include <libagent/core/error.hpp>
#include <libagent/core/text.hpp>

#include <mutex>

namespace libagent {
namespace {

struct ProfileRegistry {
  std::mutex mutex;
  std::vector<detail::NamedProfile> rows = detail::make_builtin_profiles();
};

ProfileRegistry& get_profile_registry() {
  static ProfileRegistry registry;
  return registry;
}

void require_at_least(const char* member, int value, int minimum) {
  if (value >= minimum) return;
  throw Error(ErrorCode::invalid_config, std::string("ModelProfile::") + member + " must be at least " +
                                             std::to_string(minimum) + ", got " + std::to_string(value));
}

}  // namespace

void detail::validate_profile(const ModelProfile& profile) {
  require_at_least("max_output_tokens", profile.max_output_tokens.value_or(1), 1);
  require_at_least("max_optional_output_properties", profile.max_optional_output_properties, 0);
  require_at_least("max_output_unions", profile.max_output_unions, 0);
}

ModelProfile find_model_profile(std::string_view model) {
  const detail::ModelName name(model);
  const auto get_rank = [](const detail::NamedProfile& row) {
    return std::pair(row.name.version, row.name.family.size());
  };
  auto& registry = get_profile_registry();
  const std::scoped_lock lock(registry.mutex);
  const detail::NamedProfile* best = nullptr;
  for (const auto& row : registry.rows) {
    if (row.name.matches(name) && (best == nullptr || get_rank(row) > get_rank(*best))) best = &row;
  }
  return best != nullptr ? best->profile : ModelProfile();
}

void register_model_profile(std::string_view model, ModelProfile profile) {
  if (trim(model).empty()) throw Error(ErrorCode::invalid_config, "register_model_profile: model must not be empty");
  detail::validate_profile(profile);
  detail::ModelName name(trim(model));
  auto& registry = get_profile_registry();
  const std::scoped_lock lock(registry.mutex);
  std::erase_if(registry.rows, [&](const detail::NamedProfile& row) { return row.name == name; });
  registry.rows.push_back({std::move(name), std::move(profile)});
}

}  // namespace libagent
