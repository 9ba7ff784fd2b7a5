#!/bin/bash
# Installs what is missing, builds the `derive` command, and prints a derivative.
# Arguments go to `meson setup`. The build is in $TEQ_BUILD, by default ./build.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${TEQ_BUILD:-build}

tools/install-packages.sh
if [ ! -f "$build/build.ninja" ]; then
    meson setup "$build" "$@"
elif [ $# -gt 0 ]; then
    meson configure "$build" "$@"
fi
ninja -C "$build" -j "$(nproc)" tools/derive/derive

program='A: [m, n]; x: [n]; b: [m]; sum((A @ x - b)^2)'
printf "\n\$ %s '%s' x\n" "$build/tools/derive/derive" "$program"
"$build/tools/derive/derive" "$program" x
