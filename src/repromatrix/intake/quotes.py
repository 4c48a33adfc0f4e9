"""Finds the output that a report quotes, and tells the wrong from the right."""

import ast
import re
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass
from io import StringIO

from repromatrix.cases.syntax import prints_in
from repromatrix.intake.pieces import Piece
from repromatrix.judge.outputs import has_quote, is_float, lines_of
from repromatrix.model.case import Traits
from repromatrix.model.text import printable

_MAX_QUOTE = 2000
_VALUE = (
    r"[(\[]*(?:tensor\(|array\(|torch\.[A-Za-z]|-?\d|-?inf\b|nan\b|True\b|False\b|None\b|[\])])"
)
_SAYS_RIGHT = (
    r"expect\w*|should|ought|supposed|\bcorrect\w*|\bright\b|\bwant|\bagree|\bworks\b|\bfine\b"
    r"|used to|previously|instead of|rather than|\bok\b|\b(?:after|with) (?:the|this) (?:fix|PR)\b"
)
_SAYS_WRONG = (
    r"actual\w*|\bgot\b|\bI get|\bbut\b|however|observed|wrong\w*|incorrect\w*|\bbug\w*|current\w*"
    r"|unexpected\w*|instead\b|should(?: not|n't)"
    r"|(?:not|n't) (?:be |as )?(?:expected|correct|right|ok)"
)
_SAYS_SHOWN = (
    r"\b(?:prints?|outputs?|returns?|gives?|yields?|produces?|shows?|get|results? i[ns])\b"
)
# "instead of" must be tried before "instead", and "should not" before "should".
_CUE = re.compile(
    rf"(?i)(?P<right>instead of)|(?P<wrong>{_SAYS_WRONG})|(?P<also_right>{_SAYS_RIGHT})"
)
_HEADING = re.compile(r"(?m)^(?:#+ .*|\*\*.*\*\*:?)$")
_OUTPUT_HEADING = re.compile(r"(?im)^\W*(?:[\w ]{0,20}(?:output|logs?|results?|behaviou?r))\W*$")
_NOT_OUTPUT = re.compile(
    r"(?m)Traceback \(most|^\s*File \".*\", line \d|PyTorch version:"
    r"|^Collecting env|^\[(pip3?|conda)\]"
    r"|\A\s*(?:\w+=\S+ )*(?:python3?|pip|conda|uv|torchrun|pytest|export|git) [^\n]*\s*\Z"
)
_STARTS_WITH_VERSION = re.compile(r"\s*(?:py)?torch\W{1,3}\d")
_STARTS_WITH_ERROR = re.compile(r"\s*[\w.]*(?:Error|Exception)\b")
_ABOUT_MACHINE = re.compile(
    r"(?im)^(?:(?:using )?device ?[:=] *(?:cpu|cuda)\S*|gpu ?[:=] *(?:NVIDIA|Tesla|AMD) .*)$"
)
_NOISE = re.compile(
    r"(?m)^(?:\$ .*|\S+:\d+: \w*Warning: .*(?:\n  \S.*)?|[DIVWEC]\d{4} .*"
    r"|.{0,40}\b[12]\.\d+\.\d+\S*)$"
)


@dataclass(frozen=True)
class Quotes:
    wrong: str | None = None
    right: str | None = None


def quotes_in(
    following: list[Piece], code: str, tree: ast.Module, traits: Traits, reported: str
) -> Quotes:
    """`following` is what comes after the script, up to the next one."""
    prose = "\n".join(piece.text for piece in following if not (piece.is_block or piece.is_comment))
    sources = [list(_in_blocks(following, code, traits, reported)), _in_comments(code, tree)]
    # A bare value, such as `nan`, could as well be what another print shows.
    if len(list(prints_in([tree]))) == 1:
        sources.append(list(_in_sentences(prose)))
    wrong, right = (
        next(filter(None, (_only(found, is_right) for found in sources)), None)
        for is_right in (False, True)
    )
    right = right or (wrong and _corrected(wrong, prose))
    if wrong and right and has_quote(right, wrong) and has_quote(wrong, right):
        return Quotes()
    return Quotes(wrong, right)


def _only(found: list[tuple[str, bool]], wanted: bool) -> str | None:
    """With two outputs, as of two versions or devices, it would be a guess which is meant."""
    texts = {text for text, is_right in found if is_right == wanted and text}
    return texts.pop() if len(texts) == 1 and len(min(texts)) <= _MAX_QUOTE else None


def _is_right(words: str) -> bool | None:
    """By the last thing said, as in "I expected 1, but got"."""
    cues = list(_CUE.finditer(words))
    return not cues[-1]["wrong"] if cues else None


def _last_sentence(prose: str) -> str:
    return re.split(r"(?<=[.!?]) |\n", prose.strip())[-1]


def _introduces_the_right(prose: str) -> bool:
    by_sentence = _is_right(_last_sentence(prose))
    heading = "".join(_HEADING.findall(prose)[-1:])
    is_template = "Describe the bug" in heading
    return bool(_is_right(heading) and not is_template) if by_sentence is None else by_sentence


def _is_from_elsewhere(sentence: str, code: str, reported: str) -> bool:
    """As in "NumPy gives" or "On 2.6 it prints". That is more likely right than wrong."""
    libraries = re.findall(r"numpy|scipy|jax|tensorflow", sentence.lower())
    versions = re.findall(r"(?<![\w.])v?([12]\.\d+)", sentence)
    devices = set(re.findall(r"cpu|cuda|gpu", sentence.lower()))
    return (
        any(library not in code for library in libraries)
        or any(not f"{reported}.".startswith(f"{version}.") for version in versions)
        or (devices == {"cpu"} and "cuda" in code)
    )


def _in_blocks(
    pieces: list[Piece], code: str, traits: Traits, reported: str
) -> Iterator[tuple[str, bool]]:
    before = ""
    for piece in pieces:
        if not piece.is_block:
            yield from _under_headings(piece.text, traits)
        elif _is_output(piece.text, before, code):
            is_right, sentence = _introduces_the_right(before), _last_sentence(before)
            if is_right or not _is_from_elsewhere(sentence, code, reported):
                yield _tidied(_without_machine(piece.text, code)), is_right
        before = "" if piece.is_block or piece.is_comment else piece.text


def _is_output(block: str, before: str, code: str) -> bool:
    is_version = _STARTS_WITH_VERSION.match(block) and "__version__" not in code
    is_error = _STARTS_WITH_ERROR.match(block) and "except" not in code
    return not (is_version or is_error or "Version" in before[-30:] or _NOT_OUTPUT.search(block))


def _without_machine(output: str, code: str) -> str:
    """A script that picks its own device often says which, and that is no part of its result."""
    picks_device = "is_available" in code and not re.search(r"print\(.*\.device\b", code)
    return _ABOUT_MACHINE.sub("", output) if picks_device else output


def _under_headings(text: str, traits: Traits) -> Iterator[tuple[str, bool]]:
    """With no fence, every line must look like something that the script prints."""
    phrases = tuple(filter(None, (*traits.prints_otherwise, *traits.prints_on_error)))
    for heading in _OUTPUT_HEADING.finditer(text):
        paragraph = text[heading.end() :].lstrip("\n").partition("\n\n")[0]
        lines = [line.text for line in lines_of(paragraph)]
        if lines and all(line.startswith(phrases) or re.match(_VALUE, line) for line in lines):
            yield _tidied(paragraph), bool(_is_right(heading[0]))


def _tidied(output: str) -> str:
    lines = lines_of(_NOISE.sub("", printable(output)))
    return "\n".join(line.text.replace("[ ", "[") for line in lines)


def _in_comments(code: str, tree: ast.Module) -> list[tuple[str, bool]]:
    """Beside each print, or on the line below it."""
    tokens = tokenize.generate_tokens(StringIO(code).readline)
    comments = {one.start[0]: one for one in tokens if one.type == tokenize.COMMENT}
    plain, wrong, right = [], [], []
    calls = sorted(prints_in([tree]), key=lambda call: call.lineno)
    calls = [call for call in calls if not all(isinstance(a, ast.Constant) for a in call.args)]
    for line in (call.end_lineno or 0 for call in calls):
        below = comments.get(line + 1)
        comment = comments.get(line) or (below if below and below.line.strip()[0] == "#" else None)
        values = list(_values_in(comment.string if comment else ""))
        wrong += [value for value, is_right in values if is_right is False]
        right += [value for value, is_right in values if is_right]
        plain += [value for value, is_right in values if not is_right][:1]
    # A value with no word on it is the wrong output only if all of the output is there.
    if len(plain) == len(calls):
        wrong = plain
    # A short one needs the others around it, or another print could be taken for it.
    return [
        ("\n".join(values), is_right)
        for values, is_right in ((wrong, False), (right, True))
        if len(values) == len(calls) or all("(" in value for value in values)
    ]


def _values_in(comment: str) -> Iterator[tuple[str, bool | None]]:
    """As in "tensor([nan]), expected tensor([1.])", each with what is said of it."""
    brackets = r"(?:[\w.]*\((?:[^()]|\([^()]*\))*\)|\[(?:[^\[\]]|\[[^\[\]]*\])*\])"
    value = rf"(?<![\w.])(?={_VALUE})({brackets}|[-+\w.]*\w\.?)"
    words, *rest = re.split(value, comment[:_MAX_QUOTE].lstrip("# "))
    for number, (found, after) in enumerate(zip(rest[::2], rest[1::2], strict=True)):
        is_right = _is_right(words)
        if is_right is None and len(rest) == 2:
            is_right = _is_right(after)
        is_bare = not re.search(r"\w", re.sub(rf"(?i){_SAYS_SHOWN}", "", words))
        # A comment may only begin like a value, as "3 rows are zero" does.
        is_bare &= "(" in found or bool(_CUE.search(after)) or not re.search(r"\w", after)
        if is_right is not None or (is_bare and not number):
            yield found, is_right
        words = after


def _in_sentences(prose: str) -> Iterator[tuple[str, bool]]:
    for found in re.finditer(r"([^`.\n]{0,60})`([^`\n]+)`", prose):
        words, value = found[1], found[2]
        is_right = _is_right(words)
        is_introduced = is_right is not None or re.search(rf"(?i){_SAYS_SHOWN}:? *$", words)
        if re.match(_VALUE, value) and is_introduced and not re.match(r"torch\.[a-z_.]+\(", value):
            yield value, bool(is_right)


def _corrected(wrong: str, prose: str) -> str | None:
    """The wrong output, with the one value put right that the prose says is wrong."""
    value = r"`?(-?(?:\d[\w.+-]*\w|\d|inf|nan|True|False))`?"
    pairs = re.findall(rf"{value} (?:should|ought to) (?:be|have been) {value}", prose)
    pairs += re.findall(rf"{value},? (?:instead of|rather than) {value}", prose)
    for bad, good in pairs:
        parts = re.split(rf"(?<![\w.-]){re.escape(bad)}(?![\w.])", wrong)
        if len(parts) == 2:
            # torch prints a whole float as "2.".
            point = "." if is_float(bad) and good.lstrip("-").isdigit() else ""
            return f"{parts[0]}{good}{point}{parts[1]}"
    return None
