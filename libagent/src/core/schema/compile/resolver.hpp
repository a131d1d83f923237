#pragma once

#include "support/schema/dialect.hpp"

#include <boost/json/value.hpp>

#include <cstddef>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

namespace libagent::schema_detail {

/// A document, or a subschema with an `$id`: the scope of a base URI, a dialect and anchors.
struct Resource {
  std::string uri{};
  const json::value* root = nullptr;
  Dialect dialect{};
  std::map<std::string_view, const json::value*> anchors{};
  std::map<std::string_view, const json::value*> dynamic_anchors{};
};

/// Knows which subschema each URI names. Every failure throws `Error` with `invalid_config`.
class Resolver {
 public:
  /// Takes in `schema`, and later each document that a reference names, by appending a copy to `documents`.
  Resolver(const json::value& schema, const SchemaOptions& options, std::deque<json::value>& documents);

  const Resource& resource_of(const json::value& schema) const { return *owners_.at(&schema); }
  /// The subschema that `reference`, written in the subschema `from`, names.
  const json::value& resolve(std::string_view reference, const json::value& from);

  /// Where a part of a document is, such as `#/properties/city`. It searches, so it is only for messages.
  std::string locate(const json::value& part) const;
  [[noreturn]] void refuse(const json::value& part, std::string_view problem) const;

 private:
  Resource& load(const std::string& uri, const json::value& document, Dialect dialect);
  void measure(const json::value& value, std::size_t depth);
  void index(const json::value& schema, Resource& parent);
  Resource& identify(const json::value& schema, Resource& parent);
  Resource* find_resource(const std::string& uri, Dialect dialect);
  const json::value* follow_pointer(Resource& resource, std::string_view pointer);

  const SchemaOptions& options_;
  std::deque<json::value>& documents_;
  std::deque<Resource> resources_;
  std::unordered_map<std::string, Resource*> by_uri_;
  std::unordered_map<const json::value*, Resource*> owners_;
  std::size_t size_ = 0;
};

}  // namespace libagent::schema_detail
