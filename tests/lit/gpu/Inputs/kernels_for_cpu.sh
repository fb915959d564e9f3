# kernels_for_cpu.sh LOG: builds module_N.so from each module of kernels in a trace, for mock_cuda.c.
set -e
rm -f module_*
awk '/^; end of kernels/ { file = "" } file { print > file } /kernels:$/ { file = "module_" count++ ".ll" }' "$1"
for module in module_*.ll; do
  sed -E 's/ptx_kernel //; s/ ?addrspace\([13]\)//g; s/llvm\.nvvm\.(read\.ptx\.sreg\.)?([a-z]+)[.x0]*/mock_\2/g' "$module" |
    clang -w -O0 -shared -fPIC -x ir - -x none libcuda.so -lm -o "${module%.ll}.so"
done
