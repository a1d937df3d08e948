# shellcheck shell=bash
# The target `cassandra`: one node, run straight from the cassandra-all jars.

readonly CASSANDRA_VERSION=5.0.9
readonly CASSANDRA_PACKAGE=cassandra-$CASSANDRA_VERSION

# Sets JAVA to JAVA_HOME's java if that is version 17, and otherwise to the one on PATH.
find_java_17() {
  for JAVA in ${JAVA_HOME:+"$JAVA_HOME/bin/java"} java; do
    [[ $("$JAVA" -version 2>&1) != *'version "17'[.\"]* ]] || return 0
  done
  die "missing prerequisite: JDK 17 (for Cassandra; put its java on PATH or set JAVA_HOME)"
}

fetch_cassandra_jars() {
  require mvn "Maven fetches Cassandra's jars"
  mkdir -p "$1"
  cp "$LIB/cassandra/pom.xml" "$1"
  logged "$1.log" mvn --batch-mode --file "$1/pom.xml" "-Dcassandra.version=$CASSANDRA_VERSION" \
    dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory=lib
}

cassandra_install() {
  find_java_17
  install_once "$CASSANDRA_PACKAGE" fetch_cassandra_jars
}

cassandra_start() {
  local dir jars=$CACHE/$CASSANDRA_PACKAGE/lib
  require_free_ports cassandra cassandra-storage
  dir=$(node_dir cassandra)
  cp "$LIB/cassandra/logback.xml" "$dir"
  sed -e "s/@NATIVE_PORT@/$(port cassandra)/" -e "s/@STORAGE_PORT@/$(port cassandra-storage)/" \
    "$LIB/cassandra/cassandra.yaml" >"$dir/cassandra.yaml"
  if [[ -n $TLS ]]; then
    cat "$TLS/server.key" "$TLS/server.pem" >"$dir/server.pem"
    cat "$LIB/cassandra/tls.yaml" >>"$dir/cassandra.yaml"
  fi
  # The node's directory is on the class path, where both configuration files are looked up.
  launch cassandra "$JAVA" "@$LIB/cassandra/jvm.options" "-javaagent:$(printf %s "$jars"/jamm-*.jar)" \
    "-Dcassandra.storagedir=$dir" "-Djava.io.tmpdir=$dir" "-Djna.tmpdir=$dir" \
    -cp ".:$jars/*" org.apache.cassandra.service.CassandraDaemon
}

cassandra_answers() {
  probe bash "$LIB/cassandra/probe.sh" "$(port cassandra)"
}

cassandra_url() {
  echo "cassandra://127.0.0.1:$(port cassandra)"
}
