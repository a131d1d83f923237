#pragma once

#include "support/json/json_view.hpp"

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>

#include <set>
#include <string>

namespace libagent::agui {

/// The messages that the client has by now. AG-UI withdraws text only by sending all the rest again.
class ThreadView {
 public:
  explicit ThreadView(boost::json::array messages) : messages_(std::move(messages)) {
    for (const JsonView message : messages_) {
      for (const JsonView call : message["toolCalls"].items()) calls_.emplace(call["id"].text());
      if (message["role"].text() == "tool") results_.emplace(message["toolCallId"].text());
    }
  }

  /// False if the client has that call or result already, from before a pause.
  bool add_call(const std::string& id) { return calls_.insert(id).second; }
  bool add_result(const std::string& id) { return results_.insert(id).second; }

  /// Returns the message's place.
  std::size_t add(boost::json::object message) {
    messages_.emplace_back(std::move(message));
    return messages_.size() - 1;
  }
  boost::json::object& at(std::size_t place) { return messages_[place].get_object(); }
  void withdraw(std::size_t place) { messages_[place] = nullptr; }

  boost::json::array snapshot() const {
    boost::json::array kept;
    for (const auto& message : messages_) {
      if (!message.is_null()) kept.push_back(message);
    }
    return kept;
  }

 private:
  boost::json::array messages_;
  std::set<std::string> calls_;
  std::set<std::string> results_;
};

}  // namespace libagent::agui
