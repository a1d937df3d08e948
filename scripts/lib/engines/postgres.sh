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
  if [[ -n $TLS ]]; then
    install -m 600 -o "$(stat -c %U "$dir")" "$TLS/server.key" "$TLS/server.pem" "$dir"
    echo "hostssl all all 127.0.0.1/32 trust" >"$dir/pg_hba.conf"
  fi
  # For the tests of `money`: a currency with no minor unit.
  mkdir "$dir/locales"
  localedef -i ja_JP -f UTF-8 "$dir/locales/ja_JP.UTF-8" || say "no Japanese locale; on Debian, install locales"
  launch postgres env LOCPATH="$dir/locales" "${unprivileged[@]}" "$bin/postgres" -D . -h 127.0.0.1 -p "$(port postgres)" \
    -c unix_socket_directories= -c fsync=off -c dynamic_shared_memory_type=mmap ${TLS:+-c ssl=on -c ssl_cert_file=server.pem}
}

postgres_answers() {
  probe "$CACHE/$POSTGRES_PACKAGE/bin/psql" --no-psqlrc --command 'SELECT 1' "$(postgres_url)"
}

postgres_url() {
  echo "postgres://postgres@127.0.0.1:$(port postgres)/postgres"
}
