"""Finds and writes a script's PEP 723 block."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from repromatrix.model.errors import InputError

_OPENING = re.compile(r"\s*#\s*///\s*script\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Block:
    # It is padded with blank lines, so that its line numbers are the script's.
    toml: str
    # The script without the block.
    body: str


def find_block(source: str, name: str) -> Block:
    """Finds the PEP 723 header. A malformed one is an error, so that no symptom is lost."""
    lines = source.split("\n")
    openings = [number for number, line in enumerate(lines) if _OPENING.fullmatch(line)]
    if not openings:
        for number, line in enumerate(lines, 1):
            if re.fullmatch(r"#\s*\[tool\.repromatrix\]\s*", line):
                raise InputError(
                    f"{name}:{number}: the header is not opened. Start it with `# /// script`."
                )
        return Block("", source)
    start = openings[0]
    if len(openings) > 1:
        raise InputError(f"{name}:{openings[1] + 1}: a second script block. Merge the two.")
    if lines[start].rstrip() != "# /// script":
        raise InputError(f"{name}:{start + 1}: write the opening line exactly as `# /// script`.")

    content: list[str] = []
    end = None
    for number in range(start + 1, len(lines)):
        line = lines[number].rstrip()
        if line == "# ///":
            end = number
            break
        if line != "#" and not line.startswith("# "):
            break
        content.append(line[2:])
    if end is None:
        number = start + len(content) + 1
        # Escaped, since the fault may be a character that looks like a space.
        found = f"at {lines[number][:20]!r}" if number < len(lines) else "here"
        raise InputError(
            f"{name}:{number + 1}: the script block breaks off {found}. "
            "Start each of its lines with `# `, and end it with `# ///`."
        )
    toml = "\n" * (start + 1) + "\n".join(content) + "\n"
    return Block(toml, "\n".join(lines[:start] + lines[end + 1 :]))


def write_block(top: Mapping[str, object], settings: Mapping[str, object]) -> str:
    """`settings` are those of `[tool.repromatrix]`. Empty values are left out."""
    top_lines, lines = (_toml({k: v for k, v in one.items() if v}) for one in (top, settings))
    table = ["", "[tool.repromatrix]", *lines] if lines else []
    text = "\n".join(["/// script", *top_lines, *table, "///"])
    return "".join(f"# {line}".rstrip() + "\n" for line in text.split("\n"))


def _toml(table: Mapping[str, object]) -> list[str]:
    def value(one: object) -> str:
        if isinstance(one, dict):
            return f"{{ {', '.join(_toml(one))} }}"
        if isinstance(one, list) and isinstance(one[0], dict):
            return "[\n" + "".join(f"  {value(table)},\n" for table in one) + "]"
        return json.dumps(one, ensure_ascii=False)

    return [f"{key} = {value(one)}" for key, one in table.items()]
