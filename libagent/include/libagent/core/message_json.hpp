#pragma once

#include <libagent/core/message.hpp>

namespace libagent {

/// The stored form of a message, with its vendor data: see docs/stored-format.md.
boost::json::object message_to_json(const Message& message);
boost::json::object part_to_json(const Part& part);

/// These throw a `std::exception` for JSON of another form.
Message message_from_json(const boost::json::value& stored);
Part part_from_json(const boost::json::value& stored);

}  // namespace libagent
