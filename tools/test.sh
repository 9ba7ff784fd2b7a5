#!/bin/bash
# Sets up like setup.sh, with the same arguments, then runs all tests and counts their cases.
# A case that needs what this machine lacks is skipped. With TEQ_NO_SKIPS=1 it fails instead.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${TEQ_BUILD:-build}

tools/setup.sh -Dtests=enabled "$@"
ninja -C "$build" -j "$(nproc)"
log=$build/meson-logs/testlog.json
rm -f "$log"
status=0
meson test -C "$build" --no-rebuild --print-errorlogs || status=$?

# The log has one line per suite. One that ends without a count, as by a crash, counts once.
# To doctest, a case that tests/support/skip.cpp reports has passed.
awk -v no_skips="${TEQ_NO_SKIPS:-0}" '{
    passed_here = $0 ~ /"result": "OK"/
    failed_here = skipped_here = 0
    if (match($0, /test cases:[0-9 ]+\|[0-9 ]+passed \|[0-9 ]+failed/)) {
        split(substr($0, RSTART, RLENGTH), counts, "|")
        passed_here = counts[2] + 0
        failed_here = counts[3] + 0
    }
    output = substr($0, index($0, "\"stdout\": "))
    sub(/", "result": .*/, "", output)
    for (; match(output, /\[skipped\] [^\\]*/); output = substr(output, RSTART + RLENGTH)) {
        print substr(output, RSTART, RLENGTH)
        ++skipped_here
    }
    was_left_out = $0 ~ /"result": "SKIP"/ && skipped_here > 0
    if ($0 !~ /"result": "OK"/ && !was_left_out && failed_here == 0) failed_here = 1
    if (passed_here > skipped_here) passed += passed_here - skipped_here
    failed += failed_here
    skipped += skipped_here
} END {
    if (no_skips) failed += skipped
    print skipped " skipped" (no_skips && skipped ? ", which count as failed" : "")
    print passed + 0 " passed, " failed " failed"
    exit failed > 0
}' "$log" || status=1
exit $status
