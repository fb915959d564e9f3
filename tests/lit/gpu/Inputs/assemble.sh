# assemble.sh PTXAS FILE OBJECT...: assembles each PTX module in the objects, by way of FILE.
set -e
ptxas=$1 file=$2
shift 2
count=$(cat "$@" | grep -azc '\.target sm_')
for module in $(seq "$count"); do
  cat "$@" | grep -az '\.target sm_' | sed -zn "${module}p" | tr -d '\0' > "$file"
  for architecture in sm_75 sm_90; do
    "$ptxas" --warn-on-spills --warning-as-error --gpu-name $architecture "$file" -o "$file.cubin"
  done
done
echo "$count modules assemble"
