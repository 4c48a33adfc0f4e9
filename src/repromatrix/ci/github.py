"""What a step hands to GitHub Actions. Outside a job, outputs are printed."""

import json

from repromatrix import config


def set_output(name: str, value: object) -> None:
    # JSON has no line break, so a value cannot set another output.
    text = value if isinstance(value, str) and value.isprintable() else json.dumps(value)
    _append(config.github_output_file(), f"{name}={text}\n")


def add_summary(markdown: str) -> None:
    _append(config.github_summary_file(), markdown)


def _append(path: str, text: str) -> None:
    if path:
        with open(path, "a", encoding="utf-8") as file:
            file.write(text)
    else:
        print(text, end="")
