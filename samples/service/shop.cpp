#include "service/shop.hpp"

#include <libagent/testing/scripted_llm.hpp>

#include <boost/algorithm/string/predicate.hpp>

namespace shop {

using namespace libagent;

namespace {

struct Order {
  int number = 0;
  std::string item;
  int euros = 0;
};
BOOST_DESCRIBE_STRUCT(Order, (), (number, item, euros))

Reply next_reply(const Message& last) {
  using namespace testing;
  const auto results = parts_of<ToolResult>(last.parts());
  if (results.empty() && !boost::algorithm::icontains(last.text(), "refund")) {
    return say("You wrote: " + last.text() + " I am only a script, so ask me for a refund.").reply;
  }
  if (results.empty()) return together({say("Let me look up your order."), call("find_order", R"({"order":7})")}).reply;
  if (results[0]->name == "find_order") {
    return together(
               {say("That is the kettle. A refund needs your approval."), call("refund", R"({"order":7,"euros":49})")})
        .reply;
  }
  return say(results[0]->is_error ? "Very well: nothing was refunded." : "Done. The money is on its way back to you.")
      .reply;
}

class PacedScript final : public BaseLLM {
 public:
  std::string name() const override { return "scripted"; }

  boost::asio::awaitable<Reply> complete(const Request& request, ReplyObserver& observer) override {
    const Reply reply = next_reply(request.messages.back());
    const std::string text = reply.text();
    for (std::size_t at = 0; at < text.size();) {
      co_await sleep_for(std::chrono::milliseconds(40));
      if (observer.congested()) co_await observer.drained();
      const std::size_t end = std::min(text.find(' ', at + 1), text.size());
      observer.on_text(std::string_view(text).substr(at, end - at));
      at = end;
    }
    co_return reply;
  }
};

}  // namespace

std::vector<Tool> tools() {
  const auto find_order = [](int order) { return Order{order, "kettle", 49}; };
  const auto refund = [](int order, int euros) {
    return "Refunded " + std::to_string(euros) + " EUR of order " + std::to_string(order) + ".";
  };
  return {idempotent(make_tool("find_order", "Look up an order.", find_order, arg("order", "Its number"))),
          with_approval(
              make_tool("refund", "Refund an order.", refund, arg("order", "Its number"), arg("euros", "How much")))};
}

LLM scripted_model() { return std::make_shared<PacedScript>(); }

}  // namespace shop
