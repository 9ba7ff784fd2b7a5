#!/bin/bash
# Sets up like setup.sh, with the same arguments, then runs all tests and counts their cases.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${TEQ_BUILD:-build}

tools/setup.sh -Dtests=enabled "$@"
ninja -C "$build" -j "$(nproc)"
log=$build/meson-logs/testlog.json
rm -f "$log"
status=0
meson test -C "$build" --no-rebuild --print-errorlogs || status=$?

# The log has one line per suite. One that fails without a count, as by a crash, counts once.
awk '{
    passed_here = failed_here = 0
    if (match($0, /test cases:[0-9 ]+\|[0-9 ]+passed \|[0-9 ]+failed/)) {
        split(substr($0, RSTART, RLENGTH), counts, "|")
        passed_here = counts[2] + 0
        failed_here = counts[3] + 0
    }
    if ($0 !~ /"result": "OK"/ && failed_here == 0) failed_here = 1
    passed += passed_here
    failed += failed_here
} END { print passed " passed, " failed " failed" }' "$log"
exit $status
