#!/bin/sh
# usage: check_symbols.sh NM SET LIBRARY
#
# Fails if code built for one instruction set could run on a host that lacks it: through a symbol that the linker may
# choose in place of another file's, or through an initialiser that runs at start-up.
set -eu

symbols=$("$1" --defined-only "$3")
if ! printf '%s\n' "$symbols" | grep -q "${2}8numerics"; then
  echo "$3 does not define the numerics of $2"
  exit 1
fi
if printf '%s\n' "$symbols" | grep -E ' [TWi] |_GLOBAL__sub_I' | grep -vE "detail[0-9]+$2|Eigen_$2"; then
  echo "these symbols of $3 are not particular to $2"
  exit 1
fi
