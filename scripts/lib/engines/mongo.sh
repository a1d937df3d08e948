# shellcheck shell=bash
# The targets `mongo` and `mongo-sharded`.

readonly MONGO_VERSION=8.3.7
readonly MONGO_PACKAGE=mongodb-$MONGO_VERSION
readonly MONGO_OPTIONS=(
  --bind_ip 127.0.0.1 --nounixsocket --quiet
  --setParameter diagnosticDataCollectionEnabled=false
)

mongo_install() {
  # The conda package has no shell, so pymongo sends the admin commands.
  install_once "$MONGO_PACKAGE" install_from_conda "mongodb=$MONGO_VERSION" pymongo=4
}

mongo_admin() {
  probe "$CACHE/$MONGO_PACKAGE/bin/python" -I "$LIB/mongo_admin.py" "$@"
}

# launch_mongod NODE [OPTION...]: the only member of a replica set named NODE.
launch_mongod() {
  local node=$1
  shift
  # A short snapshot history frees the files of dropped collections sooner. A change stream
  # across shards waits for each shard's next write, so idle ones write a no-op every second.
  launch "$node" "$CACHE/$MONGO_PACKAGE/bin/mongod" "${MONGO_OPTIONS[@]}" \
    --port "$(port "$node")" --replSet "$node" --dbpath "$(node_dir "$node")" \
    --wiredTigerCacheSizeGB 0.5 --oplogSize 256 \
    --setParameter minSnapshotHistoryWindowInSeconds=30 \
    --setParameter periodicNoopIntervalSecs=1 "$@"
}

mongo_start() {
  local both
  require_free_ports mongo
  both=$(node_dir mongo)/server.pem
  [[ -z $TLS ]] || cat "$TLS/server.key" "$TLS/server.pem" >"$both"
  # Tests make it fail on purpose, with fail points.
  launch_mongod mongo --setParameter enableTestCommands=1 ${TLS:+--tlsMode allowTLS --tlsCertificateKeyFile "$both" \
    --tlsCAFile "$TLS/ca.pem" --tlsAllowConnectionsWithoutCertificates}
  wait_until "a primary" mongo_admin initiate "$(port mongo)" mongo
}

mongo_answers() {
  mongo_admin writable "$(port mongo)"
}

mongo_url() {
  echo "mongodb://127.0.0.1:$(port mongo)/?directConnection=true"
}

mongo_sharded_install() {
  mongo_install
}

# The config server doubles as the second shard, which saves a process.
mongo_sharded_start() {
  require_free_ports mongo-router mongo-config mongo-shard
  launch_mongod mongo-config --configsvr
  launch_mongod mongo-shard --shardsvr
  wait_until "the config server" mongo_admin initiate "$(port mongo-config)" mongo-config --configsvr
  launch mongo-router "$CACHE/$MONGO_PACKAGE/bin/mongos" "${MONGO_OPTIONS[@]}" \
    --port "$(port mongo-router)" --configdb "mongo-config/127.0.0.1:$(port mongo-config)"
  wait_until "the shard" mongo_admin initiate "$(port mongo-shard)" mongo-shard
  wait_until "the shards to join" \
    mongo_admin add-shards "$(port mongo-router)" "mongo-shard/127.0.0.1:$(port mongo-shard)"
}

mongo_sharded_answers() {
  mongo_admin sharded "$(port mongo-router)"
}

mongo_sharded_url() {
  echo "mongodb://127.0.0.1:$(port mongo-router)/"
}
