#pragma once

#include <memory>
#include <string>
#include <vector>

namespace libagent::testing {

/// An HTTP CONNECT proxy on 127.0.0.1 and a thread of its own. Any thread may query it.
class ConnectProxy {
 public:
  /// Tunnels to `upstream_port` on 127.0.0.1 whatever target is asked for, and resolves no name. If `authorization`
  /// is given, a request without that `Proxy-Authorization` value gets 407. Other methods get 405; a dead port, 502.
  explicit ConnectProxy(unsigned short upstream_port, std::string authorization = {});
  ConnectProxy(const ConnectProxy&) = delete;
  ConnectProxy& operator=(const ConnectProxy&) = delete;
  ~ConnectProxy();

  /// `http://127.0.0.1:PORT`
  std::string url() const;
  unsigned short port() const;
  /// The `host:port` of each CONNECT so far, refused ones included.
  std::vector<std::string> targets() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace libagent::testing
