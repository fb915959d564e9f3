# fail_each_step.sh PROGRAM: makes each step of the runtime fail in turn, and compares with PROGRAM.expected.
set -e
export POLLY_RS_GPU_LOG=1
steps=$("$1" 2>&1 | grep -c '^polly-rs-gpu: step')
for step in $(seq "$steps"); do
  POLLY_RS_GPU_FAIL=$step "$1" 2> "$1.errors" | diff - "$1.expected"
  grep -q 'stays on the CPU: POLLY_RS_GPU_FAIL' "$1.errors"
  grep -q 'new=1 original=0 .*gpu=0' "$1.errors"
done
echo "each of $steps steps has failed"
