#!/usr/bin/env bash
# PostgreSQL, Valkey and S3 (SeaweedFS) on loopback, for development and tests.
#
#   infra/services.sh start    DIR [SERVICE...]   start what is not running; print the variables
#   infra/services.sh stop     DIR [SERVICE...]   the data stays in DIR
#   infra/services.sh crash    DIR [SERVICE...]   kill -9
#   infra/services.sh env      DIR                print the variables for Beltlab
#   infra/services.sh test-env DIR                print the variables for its tests
#
# SERVICE is postgres, valkey or s3; the default is all three. Anyone on the machine can reach
# them, so keep no real data there.
set -euo pipefail

fail() {
  echo "services.sh: $*" >&2
  exit 2
}

[ $# -ge 2 ] || fail "Give start, stop, crash, env or test-env, and a folder."
action=$1
[ "$action" != start ] || mkdir -p "$2"
[ "$action" = start ] || [ -f "$2/ports" ] || fail "No services were started in $2."
dir=$(cd "$2" && pwd)
shift 2
services=("$@")
[ $# -gt 0 ] || services=(s3 postgres valkey)
for service in "${services[@]}"; do
  [[ $service =~ ^(postgres|valkey|s3)$ ]] || fail "'$service' is not postgres, valkey or s3."
done

# Chosen once, so that a service comes back where its clients look for it, and below the range
# that the system hands to outgoing connections, so that nothing takes a port meanwhile.
[ -f "$dir/ports" ] || python3 - >"$dir/ports" <<'PYTHON'
import random, socket

def is_free(port):
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True

print(*[port for port in random.sample(range(20000, 32000), 50) if is_free(port)][:10])
PYTHON
read -r pg_port valkey_port s3_port s3_grpc master master_grpc volume volume_grpc filer filer_grpc \
  <"$dir/ports"
s3_url=http://127.0.0.1:$s3_port/beltlab
s3_key=local
s3_secret=only-for-loopback

find_program() {
  # Debian keeps PostgreSQL's programs off the PATH.
  compgen -G "/usr/lib/postgresql/*/bin/$1" | sort -V | tail -n 1 | grep . || command -v "$1" ||
    fail "$1 is not on the PATH. docs/architecture.md says where to get it."
}

pid_of() {
  local pid
  pid=$(cat "$dir/$1.pid" 2>/dev/null) || return 1
  # The number may have gone to another program since, and a killed one may linger as a zombie.
  ps -ww -o args= -p "$pid" | grep -qE "$pg_port|$valkey_port|$s3_port" && echo "$pid"
}

launch() {
  local name=$1
  shift
  # With job control on, it gets a process group of its own, and so ignores the caller's Ctrl-C.
  (
    set -m
    cd "$dir/$name"
    nohup "$@" >>"$dir/$name.log" 2>&1 </dev/null &
    echo $! >"$dir/$name.pid"
  )
}

start_postgres() {
  local programs as_user=()
  programs=$(find_program initdb)
  programs=$(dirname "$programs")
  if [ "$(id -u)" = 0 ]; then # PostgreSQL will not run as root.
    as_user=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
    chmod a+x "$dir"
    chown nobody "$dir/postgres"
    "${as_user[@]}" test -w "$dir/postgres" || fail "The user 'nobody' cannot reach $dir."
  fi
  [ -d "$dir/postgres/data" ] || (cd / && "${as_user[@]}" "$programs/initdb" \
    -D "$dir/postgres/data" -U beltlab -A trust -E UTF8 --no-locale --no-sync >"$dir/postgres.log")
  # After a crash, this names a process that may not have been reaped yet.
  rm -f "$dir/postgres/data/postmaster.pid"
  launch postgres "${as_user[@]}" "$programs/postgres" -D "$dir/postgres/data" -p "$pg_port" \
    -c listen_addresses=127.0.0.1 -c unix_socket_directories=
}

start_valkey() {
  local program
  program=$(find_program valkey-server)
  # Nothing in it needs to last. Tests that run side by side each take two databases.
  launch valkey "$program" --bind 127.0.0.1 --port "$valkey_port" --save "" --databases 256
}

start_s3() {
  local program
  program=$(find_program weed)
  AWS_ACCESS_KEY_ID=$s3_key AWS_SECRET_ACCESS_KEY=$s3_secret launch s3 "$program" server \
    -dir="$dir/s3" -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
    -master.port="$master" -master.port.grpc="$master_grpc" -master.volumeSizeLimitMB=1024 \
    -master.raftHashicorp -master.electionTimeout=1s \
    -volume.port="$volume" -volume.port.grpc="$volume_grpc" -volume.max=100 \
    -volume.preStopSeconds=0 -filer.port="$filer" -filer.port.grpc="$filer_grpc" \
    -filer.localSocket="$dir/s3/filer.sock" -s3.localSocket="$dir/s3/s3.sock" \
    -s3 -s3.ip.bind=127.0.0.1 -s3.port="$s3_port" -s3.port.grpc="$s3_grpc" -s3.port.iceberg=0
}

s3_request() {
  curl --silent --fail --noproxy '*' --max-time 5 --aws-sigv4 aws:amz:us-east-1:s3 \
    --user "$s3_key:$s3_secret" --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$@"
}

answers() {
  case $1 in
  postgres) "$(find_program pg_isready)" -h 127.0.0.1 -p "$pg_port" -U beltlab -d postgres ;;
  valkey) valkey-cli -h 127.0.0.1 -p "$valkey_port" ping ;;
  s3)
    s3_request --head "$s3_url" || s3_request -X PUT "$s3_url"
    s3_request -X PUT --data ready "$s3_url/probe"
    ;;
  esac >/dev/null 2>&1
}

wait_for() {
  local deadline=$((SECONDS + 90))
  until answers "$1"; do
    sleep 0.2
    if ! pid_of "$1" >/dev/null || ((SECONDS > deadline)); then
      fail "$1 did not start. Its log ends: $(tail -n 5 "$dir/$1.log")"
    fi
  done
}

end() {
  local pid signal=$2 deadline=$((SECONDS + 10))
  pid=$(pid_of "$1") || return 0
  # Each of PostgreSQL's sessions is a process in a group of its own.
  # shellcheck disable=SC2046
  [ "$signal" != KILL ] || kill -KILL "$pid" $(pgrep -P "$pid") 2>/dev/null || true
  while pid_of "$1" >/dev/null; do
    ((SECONDS < deadline)) || signal=KILL
    kill "-$signal" "$pid" 2>/dev/null || true
    sleep 0.2
  done
  rm -f "$dir/$1.pid"
}

variables() {
  echo "export $1_DATABASE_URL=postgres://beltlab@127.0.0.1:$pg_port/postgres"
  echo "export $1_BROKER_URL=redis://127.0.0.1:$valkey_port/0"
  echo "export $1_S3_URL=$s3_url"
  echo "export $1_S3_ACCESS_KEY=$s3_key"
  echo "export $1_S3_SECRET_KEY=$s3_secret"
  echo "export AWS_EC2_METADATA_DISABLED=true"
}

case $action in
start)
  for service in "${services[@]}"; do
    mkdir -p "$dir/$service"
    pid_of "$service" >/dev/null || "start_$service"
  done
  for service in "${services[@]}"; do wait_for "$service"; done
  variables BELTLAB
  ;;
stop) for service in "${services[@]}"; do end "$service" INT; done ;;
crash) for service in "${services[@]}"; do end "$service" KILL; done ;;
env) variables BELTLAB ;;
test-env) variables BELTLAB_TEST ;;
*) fail "'$action' is not start, stop, crash, env or test-env." ;;
esac
