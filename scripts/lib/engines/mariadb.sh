# shellcheck shell=bash
# The target `mariadb`, a source for `import` and `migrate`.

readonly MARIADB_PACKAGES=(mariadb-server-core mariadb-client-core)

# Unpacks the system's packages, with the libraries that the system lacks. Nothing outside DIR changes.
unpack_mariadb() {
  local dir=$1 package missing=()
  local apt=(-o "Dir::State::Lists=$dir/apt/lists" -o "Dir::Cache=$dir/apt" -o Debug::NoLocking=true)
  require apt-get "Debian or Ubuntu; conda-forge has no MariaDB server"
  mkdir -p "$dir/apt/lists/partial" "$dir/apt/archives/partial"
  logged "$dir.log" apt-get "${apt[@]}" update
  read -ra missing < <(
    apt-get "${apt[@]}" install --simulate --no-install-recommends "${MARIADB_PACKAGES[@]}" |
      awk '$1 == "Inst" { printf "%s ", $2 } END { print "" }'
  )
  logged "$dir.log" env --chdir="$dir/apt" apt-get "${apt[@]}" download "${MARIADB_PACKAGES[@]}" "${missing[@]}"
  for package in "$dir"/apt/*.deb; do
    dpkg-deb --extract "$package" "$dir"
  done
  rm -rf "$dir/apt"
}

mariadb_install() {
  install_once mariadb unpack_mariadb
}

mariadb_libraries() {
  local folders=("$CACHE"/mariadb/{usr/,}lib/*-linux-*) IFS=:
  echo "LD_LIBRARY_PATH=${folders[*]}"
}

# With no grant tables it needs no set-up, and takes any user.
mariadb_start() {
  require_free_ports mariadb
  launch mariadb env "$(mariadb_libraries)" "$CACHE/mariadb/usr/sbin/mariadbd" --no-defaults \
    --basedir="$CACHE/mariadb/usr" --datadir="$(node_dir mariadb)" --user="$(id -un)" --skip-grant-tables \
    --bind-address=127.0.0.1 --port="$(port mariadb)" --socket=socket --character-set-server=utf8mb4 \
    --innodb-use-native-aio=0 --innodb-flush-log-at-trx-commit=0 \
    ${TLS:+--ssl-cert="$TLS/server.pem" --ssl-key="$TLS/server.key"}
}

mariadb_answers() {
  probe env "$(mariadb_libraries)" "$CACHE/mariadb/usr/bin/mariadb" --no-defaults \
    --host=127.0.0.1 --port="$(port mariadb)" --execute='CREATE DATABASE IF NOT EXISTS test'
}

mariadb_url() {
  echo "mysql://root@127.0.0.1:$(port mariadb)/test"
}
