#pragma once

#include "net/client/route.hpp"
#include "net/message_head.hpp"

#include <boost/container/small_vector.hpp>

#include <nghttp2/nghttp2.h>
#include <span>

namespace libagent::detail {

/// The HTTP/2 header block of a request that passed `check_request`. It holds views of `route` and `request`.
class RequestFields {
 public:
  RequestFields(const HttpRoute& route, const HttpRequest& request);

  std::span<const nghttp2_nv> get_fields() const { return {fields_.data(), fields_.size()}; }

 private:
  void add_field(std::string_view name, std::string_view value);

  ImplicitHeaders implicit_headers_;
  boost::container::small_vector<nghttp2_nv, 16> fields_;
};

}  // namespace libagent::detail
