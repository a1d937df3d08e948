# shellcheck shell=bash
# The target `postgres`, a source for `import` and `migrate`.

readonly POSTGRES_VERSION=18.6
readonly POSTGRES_PACKAGE=postgres-$POSTGRES_VERSION

postgres_install() {
  install_once "$POSTGRES_PACKAGE" install_from_conda "postgresql=$POSTGRES_VERSION"
}

postgres_start() {
  local bin=$CACHE/$POSTGRES_PACKAGE/bin dir unprivileged=()
  require_free_ports postgres
  dir=$(node_dir postgres)
  if ((EUID == 0)); then
    require setpriv "util-linux"
    chown nobody "$dir"
    unprivileged=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
  fi
  logged "$STATE/$TARGET/create.log" env --chdir="$dir" "${unprivileged[@]}" "$bin/initdb" \
    --pgdata=. --username=postgres --auth=trust --encoding=UTF8 --locale=C --no-sync
  launch postgres "${unprivileged[@]}" "$bin/postgres" -D . -h 127.0.0.1 -p "$(port postgres)" \
    -c unix_socket_directories= -c fsync=off -c dynamic_shared_memory_type=mmap
}

postgres_answers() {
  probe "$CACHE/$POSTGRES_PACKAGE/bin/psql" --no-psqlrc --command 'SELECT 1' "$(postgres_url)"
}

postgres_url() {
  echo "postgres://postgres@127.0.0.1:$(port postgres)/postgres"
}
