#pragma once

#include <libagent/libagent.hpp>

namespace shop {

/// `find_order(order)`, whose data is made up, and `refund(order, euros)`, which needs approval.
std::vector<libagent::Tool> tools();

/// Plays a model in process, a word at a time. It refunds order 7 if a message has "refund" in it, and else repeats it.
libagent::LLM scripted_model();

}  // namespace shop
