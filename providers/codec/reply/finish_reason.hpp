#pragma once

#include "codec/reply/reply_builder.hpp"

namespace libagent::detail {

/// Records the finish reason `raw` of a Chat Completions or Messages reply, in the spelling of any compatible server.
/// An abnormal reason is recorded as a failure. An empty reason, or a placeholder such as "null", is
/// ignored.
void record_finish_reason(ReplyBuilder& reply, std::string_view raw);

/// Records the reason that a gateway received from its upstream provider, only if it is known to be abnormal.
void record_upstream_finish_reason(ReplyBuilder& reply, std::string_view raw);

/// Records that the reply ended with the abnormal finish reason `raw`, as a failure with `code`.
void record_finish_failure(ReplyBuilder& reply, ErrorCode code, std::string_view raw);

}  // namespace libagent::detail
