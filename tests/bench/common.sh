#!/usr/bin/env bash
# Sourced by the benchmarks that use the referee.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$(realpath -m "${LIBAGENT_BUILD_DIR:-$root/build}/release")
programs=$build/tests/bench

# Builds the referee, and the named targets of the release preset.
build_programs() {
  "$root/third_party/install" samples tests bench
  if (($#)); then
    cmake -S "$root" --preset release -B "$build" --log-level=WARNING
    cmake --build "$build" --target "$@" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
  fi
  (cd "$root/tests/bench/referee" && go build -buildvcs=false -o "$programs/referee" .)
}

# They hold thousands of connections open.
ulimit -n "$(ulimit -Hn)"
