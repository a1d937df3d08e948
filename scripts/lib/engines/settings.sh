# shellcheck shell=bash
# Messages, the environment's settings and the port layout.

# Below Linux's ephemeral range (32768 and up), so that no client socket takes one of our ports.
readonly BASE_PORT=17400
readonly MAX_PORT_OFFSET=15000
readonly PORTS_PER_SET=20
readonly DEFAULT_TIMEOUT=180

# Each listener's distance from the set's first port.
declare -rA PORT_SLOTS=(
  [mongo]=0
  [mongo-router]=1 [mongo-config]=2 [mongo-shard]=3
  [redis]=4
  [redis-1]=5 [redis-2]=6 [redis-3]=7
  [redis-1-bus]=8 [redis-2-bus]=9 [redis-3-bus]=10
  [cassandra]=11 [cassandra-storage]=12
  [dynamo]=13
  [postgres]=14 [mariadb]=15
)

say() {
  printf 'engines: %s\n' "$*" >&2
}

die() {
  say "$@"
  exit 1
}

# port NAME
port() {
  echo $((FIRST_PORT + ${PORT_SLOTS[$1]}))
}

# shellcheck disable=SC2034 # The other files read these variables.
read_settings() {
  local offset=${NOSQL_MODEL_ENGINES_PORT_OFFSET:-0}
  if [[ ! $offset =~ ^(0|[1-9][0-9]{0,4})$ ]] || ((offset > MAX_PORT_OFFSET || offset % PORTS_PER_SET)); then
    die "NOSQL_MODEL_ENGINES_PORT_OFFSET must be a multiple of $PORTS_PER_SET from 0 to $MAX_PORT_OFFSET, not '$offset'"
  fi
  FIRST_PORT=$((BASE_PORT + offset))

  TIMEOUT=${NOSQL_MODEL_ENGINES_TIMEOUT:-$DEFAULT_TIMEOUT}
  [[ $TIMEOUT =~ ^[1-9][0-9]{0,5}$ ]] ||
    die "NOSQL_MODEL_ENGINES_TIMEOUT must be a whole number of seconds from 1 to 999999, not '$TIMEOUT'"

  TLS=${NOSQL_MODEL_ENGINES_TLS:+$(realpath -m -- "$NOSQL_MODEL_ENGINES_TLS")}

  local caches=${XDG_CACHE_HOME:-$HOME/.cache} states=${XDG_STATE_HOME:-$HOME/.local/state}
  # PostgreSQL doesn't run as root, and `nobody`, who runs it then, can't enter root's home.
  if [[ ${TARGET-} == postgres ]] && ((EUID == 0)); then
    caches=/var/cache states=/var/lib
  fi
  CACHE=$(realpath -m -- "${NOSQL_MODEL_ENGINES_CACHE:-$caches/nosql-model/engines}")
  # Naming the directory after the ports keeps two sets apart with no other setting.
  STATE=$(realpath -m -- "${NOSQL_MODEL_ENGINES_STATE:-$states/nosql-model/engines}")/$FIRST_PORT
}
