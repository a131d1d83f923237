#pragma once

#include <libagent/core/memory.hpp>

namespace libagent::detail {

/// The lease on one log, on which writes of documents depend.
struct Fence {
  Memory memory;
  LogKey log;
  Lease lease;
};

/// Returns `store`, except that `put` and `erase` call `throw_fenced` once the fence's owner has lost its log. The
/// check is atomic with the write if `store` is the fence's and has a coordinator; otherwise it precedes the write.
Memory make_fenced_store(Memory store, Fence fence);

/// Throws `Error` with `conflict`.
[[noreturn]] void throw_fenced();

}  // namespace libagent::detail
