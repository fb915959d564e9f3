#!/bin/sh
# Checks and times -polly-target=gpu on this machine. It needs a driver, and no compiler.
#
#   run.sh [check|time]     both by default; POLLY_RS_DEVICE=opencl tries OpenCL instead of CUDA
set -u
cd "$(dirname "$0")" || exit 1
export LD_LIBRARY_PATH="$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export POLLY_RS_DEVICE="${POLLY_RS_DEVICE:-cuda}" POLLY_RS_GPU_LOG=1
work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT
failed=0

# run NAME PROGRAM ARGUMENT...: keeps the output as NAME.out and NAME.err.
run() {
  name=$1
  shift
  "$@" > "$work/$name.out" 2> "$work/$name.err"
}

fail() {
  echo "FAILED  $1: $2"
  failed=$((failed + 1))
}

nests_on_device() { grep -c ' gpu=[1-9]' "$work/$1.err"; }
seconds() { sed -n 's/^seconds= *//p' "$work/$1.err"; }

# Prints one line for the program in a folder.
check_one() {
  folder=$1 program=${1#*/} size=small
  [ "${folder%%/*}" != fuzzed ] || size=all
  if ! run plain "$folder/plain" $size || ! run forced "$folder/forced" $size; then
    fail "$program" "it crashed"
  elif ! cmp -s "$work/plain.out" "$work/forced.out"; then
    fail "$program" "the output differs"
  # The CPU takes over after any error, so the right output does not show that there was none.
  elif grep 'stays on the CPU' "$work/forced.err" | grep -Ev 'unmapped memory|too little memory|was forked' > "$work/why"; then
    fail "$program" "$(head -n 1 "$work/why")"
  elif [ "$(nests_on_device forced)" -eq 0 ]; then
    echo "ok      $program: no nest is offloaded"
  elif [ "$POLLY_RS_DEVICE" = cuda ] && [ $size = small ] && command -v compute-sanitizer > /dev/null &&
    ! run watched compute-sanitizer --error-exitcode 1 --report-api-errors no "$folder/forced" small; then
    fail "$program" "compute-sanitizer objects"
  else
    device=$(sed -n 's/.*the device is //p' "$work/forced.err" | head -n 1)
    echo "ok      $program: $(nests_on_device forced) nests ran on $device"
  fi
}

check() {
  find . -name forced | sed 's|^\./||; s|/forced$||' | sort |
    xargs -n 1 -P "$(nproc)" ./run.sh check-one | tee "$work/lines"
  failed=$(grep -c '^FAILED' "$work/lines")
  offloaded=$(grep -c 'nests ran on' "$work/lines")
  echo "Kernels ran in $offloaded of $(wc -l < "$work/lines") programs."
  [ "$offloaded" -gt 0 ] || fail "all programs" "no kernel ran"
}

row() {
  awk -v name="$1" -v cpu="$2" -v gpu="$3" -v note="$4" \
    'BEGIN { printf "%-34s %9.4f %9.4f %7.1fx  %s\n", name, cpu, gpu, cpu / (gpu > 0 ? gpu : 1e-6), note }'
}

measure() {
  printf '\n%-34s %9s %9s %8s\n' "seconds, with the default options" "one core" offloaded gain
  for folder in timed/*; do
    [ -d "$folder" ] || continue
    program=${folder#*/}
    if ! run cpu "$folder/cpu" || ! run gpu "$folder/gpu" || ! cmp -s "$work/cpu.out" "$work/gpu.out"; then
      fail "$program" "it crashed or differs at the large size"
      continue
    fi
    row "$program" "$(seconds cpu)" "$(seconds gpu)" "$(nests_on_device gpu) nests on the device"
    [ "$program" = product_4096.c ] || continue
    run cublas ./cublas
    case $? in
      0) row "  the same in cuBLAS" "$(seconds cpu)" "$(seconds cublas)" "" ;;
      2) echo "  there is no cuBLAS here" ;;
      *) echo "  $(cat "$work/cublas.err")" ;;
    esac
  done
}

case ${1:-both} in
  check) check ;;
  check-one) check_one "$2"; exit ;;
  time) measure ;;
  both) check; measure ;;
  *) echo "usage: $0 [check|time]" >&2; exit 2 ;;
esac
echo "$failed failed"
[ $failed -eq 0 ]
