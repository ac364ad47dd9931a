# What the launchers share. docs/cli.md describes them.
# shellcheck shell=bash
set -euo pipefail
shopt -s nullglob

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
build=${SKALD_BUILD:-$root/build}
export SKALD_DATA=${SKALD_DATA:-$root/skald-data}
export SKALD_LISTEN=${SKALD_LISTEN:-tcp://127.0.0.1:7400}
run=$SKALD_DATA/run
patience=30 # Seconds for a program to become ready, or to stop.

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

usage() {
  echo "usage: ${0##*/} $*" >&2
  exit 2
}

# One launcher at a time works on a data folder.
take_turn() {
  (umask 077 && mkdir -p "$run")
  exec 9>"$run/lock"
  flock 9
}

# A process id is used again sooner or later, but never with the same boot and start time.
identity() {
  local stat fields
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
  read -ra fields <<<"${stat##*) }"
  [[ ${fields[0]} != Z ]] && echo "$(</proc/sys/kernel/random/boot_id) ${fields[19]}"
}

pid_of() { head -n 1 "$run/$1.pid"; }

running() {
  local now
  [[ -s $run/$1.pid ]] && now=$(identity "$(pid_of "$1")") && [[ $now == "$(tail -n 1 "$run/$1.pid")" ]]
}

# launch NAME PROGRAM [FLAG...]
launch() {
  local name=$1 program=$build/bin/$2
  [[ -x $program ]] || fail "$program is not there; run make first"
  [[ ! -e $run/$name.log ]] || mv "$run/$name.log" "$run/$name.log.old"
  : >"$run/$name.log"
  setsid "$program" "${@:3}" </dev/null >>"$run/$name.log" 2>&1 9>&- &
  printf '%s\n' $! "$(identity $! || echo ended)" >"$run/$name.pid"
}

# await NAME COMMAND...: until the command succeeds.
await() {
  local name=$1 deadline=$((SECONDS + patience))
  until "${@:2}" && running "$name"; do
    if ! running "$name" || ((SECONDS > deadline)); then
      stop "$name" >/dev/null
      tail -n 20 "$run/$name.log" >&2
      fail "$name did not become ready; its log is $run/$name.log"
    fi
    sleep 0.05
  done
  echo "$name is ready (pid $(pid_of "$name"), log $run/$name.log)"
}

# stop NAME...: side by side.
stop() {
  local name deadline=$((SECONDS + 2 * patience))
  for name; do
    if running "$name"; then kill -TERM "$(pid_of "$name")" && echo "stopping $name"; fi
  done
  for name; do
    while running "$name"; do
      ((SECONDS <= deadline)) || kill -KILL "$(pid_of "$name")" || true
      sleep 0.05
    done
    rm -f "$run/$name.pid"
  done
}

# One can listen at tcp://*:7400, but not connect to it.
reachable() { echo "${1/#tcp:\/\/\*:/tcp://127.0.0.1:}"; }

answers() { "$build/bin/skald" ping --connect "$(reachable "$1")" --timeout 200ms >/dev/null 2>&1; }

# start_orchestrator [FLAG...]
start_orchestrator() {
  local endpoint=$SKALD_LISTEN previous='' flag
  for flag; do
    [[ $previous != --listen && $flag != --listen=* ]] || endpoint=${flag#--listen=}
    previous=$flag
  done
  ! running orchestrator || fail "the orchestrator is running already (pid $(pid_of orchestrator))"
  # Its answers would pass for ours.
  ! answers "$endpoint" || fail "another orchestrator is listening at $endpoint"
  echo "$endpoint" >"$run/endpoint"
  launch orchestrator skald-orchestrator "$@"
  await orchestrator answers "$endpoint"
}

# start_workers COUNT [FLAG...]: adds to those that are running.
start_workers() {
  local count=$1 endpoint=$SKALD_LISTEN number=0 names=() name
  if running orchestrator; then endpoint=$(<"$run/endpoint"); fi
  export SKALD_CONNECT=${SKALD_CONNECT:-$(reachable "$endpoint")}
  # Only its log tells that a worker is ready.
  [[ ${SKALD_LOG_LEVEL:-} == debug ]] || export SKALD_LOG_LEVEL=info
  while ((${#names[@]} < count)); do
    name=worker-$((++number))
    running "$name" && continue
    launch "$name" skald-worker "${@:2}"
    names+=("$name")
  done
  for name in "${names[@]}"; do await "$name" grep -q 'working for' "$run/$name.log"; done
}

is_count() { [[ $1 =~ ^[1-9][0-9]{0,2}$ ]]; }
