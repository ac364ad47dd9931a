# What the launchers share: they are `skald stack`, with this checkout's defaults. docs/cli.md describes them.
# shellcheck shell=bash
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")

usage() {
  echo "usage: ${0##*/} $*" >&2
  exit 2
}

stack() {
  local skald=${SKALD_BUILD:-$root/build}/bin/skald
  [[ -x $skald ]] || { echo "${0##*/}: $skald is not there; run make first" >&2 && exit 1; }
  exec "$skald" stack --data "${SKALD_DATA:-$root/skald-data}" ${SKALD_LISTEN:+--listen "$SKALD_LISTEN"} -- "$@"
}
