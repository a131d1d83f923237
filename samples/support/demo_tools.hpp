#pragma once

#include <libagent/core/tool.hpp>

#include <vector>

namespace libagent::samples {

/// `get_weather(city, unit = celsius)`, whose data is made up, `add(a, b)` and `now()`.
std::vector<Tool> demo_tools();

}  // namespace libagent::samples
