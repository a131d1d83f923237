#include "schema_test_support.hpp"

#include <array>
#include <cstddef>
#include <random>

namespace libagent::schema_test {
namespace {

/// Draws from few names and values, so that schemas and values often meet.
class SchemaDice {
 public:
  explicit SchemaDice(unsigned seed) : engine_(seed) {}

  json::value value(int depth) {
    static const json::array scalars = parsed(R"([null, true, 0, 1, 2.0, 2.5, 1e20, 18446744073709551615,
                                                 "1", "2.5", "true", "a", "[1]", "{\"a\": \"1\"}"])")
                                           .as_array();
    const std::size_t shape = depth == 0 ? 0 : roll(4);
    if (shape == 0) return pick(scalars);
    json::array items;
    json::object members;
    for (std::size_t left = roll(4); left > 0; --left) {
      items.push_back(value(depth - 1));
      members[name()] = items.back();
    }
    return shape == 1 ? json::value(items) : json::value(members);
  }

  json::value schema(int depth) {
    json::object result;
    for (std::size_t left = 1 + roll(2); left > 0; --left) {
      if (depth == 0 || roll(4) == 0) {
        for (const auto& member : pick(assertions()).as_object()) result[member.key()] = member.value();
      } else {
        add_applicator(result, depth - 1);
      }
    }
    if (roll(2) == 0) result["default"] = value(static_cast<int>(roll(2)));
    return result;
  }

 private:
  static const json::array& assertions() {
    static const json::array list = parsed(R"([{"type": "integer"}, {"type": "number"}, {"type": "string"},
      {"type": ["boolean", "null"]}, {"type": "object"}, {"type": "array"}, {"minimum": 1}, {"enum": [1, "a", {}]},
      {"const": "a"}, {"required": ["a"]}, {"maxProperties": 1}, {"uniqueItems": true}, {"pattern": "(?=a)a"},
      {"additionalProperties": false}, {"dependentRequired": {"a": ["b"]}}])")
                                        .as_array();
    return list;
  }

  void add_applicator(json::object& result, int depth) {
    static constexpr std::array single{"items",
                                       "additionalProperties",
                                       "not",
                                       "if",
                                       "then",
                                       "else",
                                       "contains",
                                       "unevaluatedItems",
                                       "unevaluatedProperties"};
    static constexpr std::array lists{"allOf", "anyOf", "oneOf", "prefixItems"};
    const json::value first = schema(depth);
    const std::size_t shape = roll(3);
    if (shape == 0) {
      result[pick(single)] = first;
    } else if (shape == 1) {
      const json::value second = schema(depth);
      result[pick(lists)] = json::array{first, second};
    } else {
      result["properties"].emplace_object()[name()] = first;
    }
  }

  std::size_t roll(std::size_t sides) { return engine_() % sides; }
  const char* name() { return roll(2) == 0 ? "a" : "b"; }

  template <class List>
  const List::value_type& pick(const List& list) {
    return list.at(roll(list.size()));
  }

  std::mt19937 engine_;
};

TEST(SchemaProperties, ConformAgreesWithValidate) {
  int repaired = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    SchemaDice dice(seed);
    const Schema schema(dice.schema(3));
    for (int round = 0; round < 8; ++round) {
      const json::value original = dice.value(2);
      json::value value = original;
      const bool was_valid = schema.validate(original).empty();
      const auto violations = schema.conform(value);
      const auto context = [&] { return json::serialize(json::array{schema.json(), original, value}); };
      if (violations.empty()) {
        ASSERT_EQ(to_string(schema.validate(value)), "") << context();
        repaired += was_valid ? 0 : 1;
      } else if (was_valid) {
        ASSERT_THAT(json::serialize(original), HasSubstr("1E20")) << context();
      }
    }
  }
  EXPECT_GT(repaired, 50);
}

TEST(SchemaProperties, NotInvertsEverySchemaThatIsFullyEnforced) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    SchemaDice dice(seed);
    const Schema schema(dice.schema(3));
    const Schema negated(json::object{{"not", schema.json()}});
    const bool enforced = schema.warnings().empty();
    for (int round = 0; round < 8; ++round) {
      const json::value value = dice.value(2);
      const bool fits = schema.validate(value).empty();
      const bool fits_negated = negated.validate(value).empty();
      ASSERT_TRUE(enforced ? fits != fits_negated : fits || fits_negated) << schema.json() << ' ' << value;
    }
  }
}

}  // namespace
}  // namespace libagent::schema_test
