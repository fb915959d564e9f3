# Usage: compare.sh STEM LOAD ARGUMENT...
# Builds a program with and without the plugin; -polly options go to the plugin. Fails unless new
# loops ran and the outputs are equal. Prints the remarks, then the monitor's lines.
set -eu
stem=$1 load=$2
shift 2
options=-polly-codegen-perf-monitoring
for argument; do
  shift
  case $argument in
  -polly*) options="$options '$argument'" ;;
  *) set -- "$@" "$argument" ;;
  esac
done
set -- -O2 -g -fno-caret-diagnostics -I"$(dirname "$0")/../../../corpus" "$@" -lm
clang "$@" -o "$stem.plain"
eval "POLLY_RS_OPTIONS=\$options clang $load \"\$@\" -Rpass=polly-rs -Rpass-missed=polly-rs -o \"\$stem.new\"" 2>&1
"$stem.plain" small >"$stem.expected" 2>/dev/null
"$stem.new" small >"$stem.actual" 2>"$stem.monitor"
test -s "$stem.expected"
diff "$stem.expected" "$stem.actual" >&2
grep 'polly-rs: ' "$stem.monitor"
grep -q ' new=[1-9]' "$stem.monitor"
