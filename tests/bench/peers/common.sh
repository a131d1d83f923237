#!/usr/bin/env bash
# Sourced by `run` and `check`: where the peers are, and the installation that both need.

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../../.." && pwd)
work=$(realpath -m "${LIBAGENT_BUILD_DIR:-$root/build}/peers")

# The driver runs beside its packages, so that nothing is installed in the source tree.
install_node() {
  mkdir -p "$work/node"
  cp "$here"/node/* "$root"/tests/mcp/node/{biome,tsconfig}.json "$work/node"
  "$root/tests/harness/install-node" "$work/node"
  PATH=$work/node/node22/bin:$PATH
}
