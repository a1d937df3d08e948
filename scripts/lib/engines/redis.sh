# shellcheck shell=bash
# The targets `redis` and `redis-cluster`.

if [[ ${NOSQL_MODEL_ENGINES_REDIS-} == valkey ]]; then
  readonly REDIS=valkey REDIS_VERSION=9.1.0
else
  readonly REDIS=redis REDIS_VERSION=8.8.0
fi
readonly REDIS_PACKAGE=$REDIS-$REDIS_VERSION
readonly REDIS_CLUSTER_NODES=(redis-1 redis-2 redis-3)

redis_install() {
  install_once "$REDIS_PACKAGE" install_from_conda "$REDIS-server=$REDIS_VERSION"
}

# redis_cli SECONDS ARGUMENT...
redis_cli() {
  timeout "$1" env -u REDISCLI_AUTH "$CACHE/$REDIS_PACKAGE/bin/$REDIS-cli" ${TLS:+--tls --cacert "$TLS/ca.pem"} "${@:2}"
}

# redis_replies NODE TEXT COMMAND...: succeeds if the node's reply contains TEXT.
redis_replies() {
  [[ $(redis_cli "$PROBE_SECONDS" -h 127.0.0.1 -p "$(port "$1")" "${@:3}") == *"$2"* ]]
}

# launch_redis NODE [OPTION...]
launch_redis() {
  local listener=(--port "$(port "$1")")
  [[ -z $TLS ]] || listener=(
    --port 0 --tls-port "$(port "$1")" --tls-cluster yes --tls-auth-clients no
    --tls-cert-file "$TLS/server.pem" --tls-key-file "$TLS/server.key" --tls-ca-cert-file "$TLS/ca.pem"
  )
  launch "$1" "$CACHE/$REDIS_PACKAGE/bin/$REDIS-server" --bind 127.0.0.1 "${listener[@]}" --save '' "${@:2}"
}

redis_start() {
  require_free_ports redis
  launch_redis redis
}

redis_answers() {
  redis_replies redis PONG ping
}

redis_url() {
  echo "redis${TLS:+s}://127.0.0.1:$(port redis)"
}

redis_cluster_install() {
  redis_install
}

redis_cluster_start() {
  local node addresses=()
  require_free_ports "${REDIS_CLUSTER_NODES[@]}" "${REDIS_CLUSTER_NODES[@]/%/-bus}"
  for node in "${REDIS_CLUSTER_NODES[@]}"; do
    launch_redis "$node" --cluster-enabled yes --cluster-port "$(port "$node-bus")"
    addresses+=("127.0.0.1:$(port "$node")")
  done
  for node in "${REDIS_CLUSTER_NODES[@]}"; do
    wait_until "$node" redis_replies "$node" PONG ping
  done
  # Creating a cluster can't be retried, so its one attempt gets the whole time limit.
  logged "$STATE/$TARGET/create.log" redis_cli "$TIMEOUT" --cluster create "${addresses[@]}" --cluster-yes
}

redis_cluster_answers() {
  local node
  for node in "${REDIS_CLUSTER_NODES[@]}"; do
    redis_replies "$node" cluster_state:ok cluster info || return 1
  done
}

redis_cluster_url() {
  echo "redis${TLS:+s}://127.0.0.1:$(port redis-1)"
}
