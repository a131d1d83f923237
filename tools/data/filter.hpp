#pragma once

#include <boost/describe/enum.hpp>
#include <boost/json/value.hpp>

#include <compare>
#include <string>
#include <vector>

namespace libagent::structured_data {

/// A total order: null, booleans, numbers, strings by their bytes, arrays, objects. 1 equals 1.0, and the order of an
/// object's members does not count.
std::weak_ordering compare(const boost::json::value& left, const boost::json::value& right);

/// The value at a path such as "items.0.price", or at a member whose own name has dots. Null if there is none.
const boost::json::value& field_of(const boost::json::value& document, std::string_view path);

BOOST_DEFINE_ENUM_CLASS(Operator, eq, ne, lt, lte, gt, gte, contains, in)

/// Conditions on fields, which must all hold.
class Filter {
 public:
  /// `{"field": value}` or `{"field": {"operator": value}}`. Throws `InvalidArguments`.
  explicit Filter(const boost::json::object& fields);

  bool matches(const boost::json::value& document) const;

 private:
  struct Condition {
    std::string path;
    Operator test;
    boost::json::value operand;
  };

  void add(std::string_view path, std::string_view name, const boost::json::value& operand);

  std::vector<Condition> conditions_;
};

}  // namespace libagent::structured_data
