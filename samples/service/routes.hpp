#pragma once

#include <libagent/libagent.hpp>

namespace shop {

/// `GET /` and `GET /page.js` are the page, and `POST /agent` is AG-UI.
libagent::HttpHandler routes(libagent::Runner agent);

}  // namespace shop
