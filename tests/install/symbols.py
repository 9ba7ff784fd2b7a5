"""Fails if a library exports a private symbol.

Usage: symbols.py SOURCE_ROOT LIBRARY..., with the lowest layer first.

A symbol may be exported if one header with an exported namespace, such as a public one, has all
the parts of its name. Otherwise a library above must use it, or another member of its class.
"""

import re
import subprocess
import sys
from pathlib import Path


def symbols(library: str, which: str) -> list[str]:
    command = ["nm", "--dynamic", "--format=just-symbols", which, library]
    return subprocess.check_output(command, text=True).splitlines()


def parts_of(symbol: str) -> list[str]:
    """Gives `teq`, `Dim` and `value` for `_ZNK3teq3Dim5valueEv`."""
    rest = re.sub(r"^_Z(T[VIS])?N[KRO]*", "", symbol)
    parts = []
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length[0])
        parts.append(rest[length.end() : end])
        rest = rest[end:]
    return parts


def owner_of(symbol: str) -> tuple[str, ...]:
    """Gives the parts as far as the first class."""
    parts = parts_of(symbol)
    end = next((k + 1 for k, part in enumerate(parts) if part[0].isupper()), None)
    return tuple(parts[:end])


def exported_headers(root: Path) -> list[set[str]]:
    """Gives the words of each header with an exported namespace, without what it hides."""
    paths = [path for layer in ("teq", "opt", "eteq") for path in (root / layer).rglob("*.hpp")]
    texts = [re.sub(r"//.*|TEQ_HIDDEN \w+", "", path.read_text("utf-8")) for path in paths]
    return [{"teq", *re.findall(r"\w+", text)} for text in texts if "\nTEQ_BEGIN_EXPORTED" in text]


def main(root: str, *libraries: str) -> int:
    headers = exported_headers(Path(root))
    used_above: set[tuple[str, ...]] = set()
    faults = []
    for library in reversed(libraries):
        exported = symbols(library, "--defined-only")
        if not exported:
            faults.append(f"{library} exports nothing")
        for symbol in exported:
            parts = parts_of(symbol)
            if parts[:1] == ["teq"]:
                allowed = owner_of(symbol) in used_above or any(h >= set(parts) for h in headers)
            else:
                allowed = "formatterIN3teq4Expr" in symbol and parts[-1:] == ["formatter"]
            if not allowed:
                faults.append(f"{library} exports {'::'.join(parts)} as {symbol}")
        used_above.update(map(owner_of, symbols(library, "--undefined-only")))
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
