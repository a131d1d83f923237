#include "support/store/tenant_ranges.hpp"

namespace libagent::detail {
namespace {

// An id has no NUL, so none lies between `id` and this.
std::string get_next_id(const std::string& id) { return id + '\x01'; }

// Valid UTF-8 that follows every valid id: the largest code point, repeated beyond `max_id_bytes`.
std::string make_id_upper_bound() {
  std::string bound;
  while (bound.size() <= max_id_bytes) bound += "\xF4\x8F\xBF\xBF";
  return bound;
}

}  // namespace

std::array<TenantRange, 3> get_tenant_ranges(const RunClaimFilter& filter) {
  static const std::string upper_bound = make_id_upper_bound();
  const std::string start = get_next_id(filter.previous_tenant);
  if (!filter.excluded_tenant) return {{{start, upper_bound}, {"", start}, {"", ""}}};
  const std::string& excluded = *filter.excluded_tenant;
  if (excluded >= start) return {{{start, excluded}, {get_next_id(excluded), upper_bound}, {"", start}}};
  return {{{start, upper_bound}, {"", excluded}, {get_next_id(excluded), start}}};
}

}  // namespace libagent::detail
