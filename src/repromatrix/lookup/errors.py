"""Works out from a case's stored failures how the same bug would read in somebody else's log.

The key of a failure is the part of its message that the case's symptom names. torch gives most
messages for a user's mistake too, so a key alone is a "may be". `_proofs` has the rule for "same".
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import regex

from repromatrix.analysis.verdict import Verdict
from repromatrix.judge.evidence import Evidence, gather, root_cause
from repromatrix.judge.patterns import MAX_SECONDS
from repromatrix.judge.tracebacks import TRACEBACK
from repromatrix.lookup.clue import Basis, Clue
from repromatrix.lookup.phrases import GAP, Names, phrases_of, public_words
from repromatrix.lookup.text import END, FRAME, GUARDED, LAST_LINE, TORCH_FRAME, is_rare, words_of
from repromatrix.model.case import Case, package_name
from repromatrix.model.observations import ExceptionInfo
from repromatrix.model.records import Attempt
from repromatrix.model.verdict import SHOWS_BUG
from repromatrix.privacy import publishable

_MAX_LINE = 1000
# A key of fewer words could turn up in any text.
_WORDS_IN_A_LONG_KEY = 3
_WORDS_IN_AN_OPENING = 6
# A frame of an installed package, as in "/torch/optim/adam.py" and "step".
_FRAME = re.compile(r'File "[^"]*-packages(/[^"]*\.py)", line \d+, in (\w+|<lambda>)')
# A name from code, where the rest of a message is prose: 'complex', lu_solve or CudnnModule.
_IDENTIFIER = re.compile(r"['`][\w.]+['`]|[\w.]*(?:_|[a-z]\.[A-Za-z]|[a-z]{2}[A-Z])[\w.]*")
# How a traceback ends if one of torch's private packages trips, or fails its own assertion.
_INTERNAL_ERROR = re.compile(
    r"-packages/torch/_\w+/.*\n(?: .*\n)*(?:AssertionError|\S*TorchDynamoError(?!: Recursion))"
    r"|-packages/torch/_\w+/.*\n(?! +raise )(?: .*\n)*(?:Attribute|Index|Key|Type)Error"
    r"|INTERNAL ASSERT FAILED"
)
# How a shell, and Python's fault handler, name each signal.
_SIGNAL_WORDS = {
    "SIGSEGV": ("segmentation fault", "segfault"),
    "SIGABRT": ("aborted",),
    "SIGFPE": ("floating point exception",),
    "SIGBUS": ("bus error",),
    "SIGILL": ("illegal instruction",),
}
# So many faults end with these that a text must name the operator too.
_COMMON_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGKILL", "SIGTERM")


@dataclass(frozen=True)
class _Error:
    """A stored exception or warning that shows the bug."""

    class_name: str
    key: str
    # The key's whole line of the message.
    line: str
    phrases: tuple[str, ...]
    # A text must also have one of these if the key is short.
    context: tuple[str, ...]
    # The identifiers in the key, other than the script's own.
    identifiers: list[str]
    # The first traceback that has the key, as far as the first line of its message.
    traceback: str

    @property
    def up_to_key(self) -> str:
        return self.line.partition(self.key)[0] + self.key

    @property
    def tripped_in(self) -> str:
        """The frame in which torch's internals failed. It is empty if torch meant to raise."""
        is_internal = _INTERNAL_ERROR.search(self.traceback.rpartition('File "')[2])
        return "".join(_frames(self.traceback, "torch")[-1:]) if is_internal else ""


def reproductions(verdict: Verdict) -> list[Attempt]:
    """Picks an attempt for each torch and failure, less those whose logs differ only in numbers."""
    shown = {(r.torch, r.signature): r.evidence for r in verdict.results if r.outcome in SHOWS_BUG}
    attempts = filter(None, shown.values())
    return list({re.sub(r"\d+", "", attempt.log): attempt for attempt in attempts}.values())


def error_clues(verdict: Verdict, names: Names) -> Iterator[Clue]:
    case, operators = verdict.case, _operators(verdict.case, names)
    symptoms = [{k: str(v) for k, v in one.keys.items()} for one in verdict.criterion.symptoms]
    failures = [gather(attempt) for attempt in reproductions(verdict)]
    for evidence in failures:
        # A native library may print "Intel MKL ERROR: ..." before it fails, once for each thread.
        line = evidence.own_output.partition("\n")[0][:_MAX_LINE]
        words = names.words(re.sub(r"^(.+?)\1+$", r"\1", line))
        if "error" in words and sum(map(is_rare, words)) > 1:
            yield Clue(Basis.PART_OF_MESSAGE, phrases_of(words))
    for symptom in symptoms or [{}]:
        if signal := symptom.get("signal"):
            needed = operators if signal in _COMMON_SIGNALS else ()
            if needed or signal not in _COMMON_SIGNALS:
                for name in (signal.lower(), *_SIGNAL_WORDS.get(signal, ())):
                    yield Clue(Basis.CRASH, (name,), needed)
        else:
            seen = [clue for one in failures for clue in _failure_clues(one, symptom, case, names)]
            yield from seen or _declared_clues(symptom, names, operators)


def _failure_clues(
    evidence: Evidence, symptom: dict[str, str], case: Case, names: Names
) -> Iterator[Clue]:
    log, chain = evidence.attempt.log, next(iter(evidence.chains), ())
    pattern = symptom.get("pattern") or regex.escape(symptom.get("message", ""))
    # A failed assert_close reads the same whatever was wrong.
    if "output" in symptom or "-packages/torch/testing/" in log or not (chain or pattern):
        return
    warning = ExceptionInfo(("Warning",), evidence.output)
    for link in (chain or [warning]) if pattern else [root_cause(chain)]:
        if not (error := _read(link, pattern, log, names)):
            continue
        is_own_check = any(error.key in text for text in names.strings)
        is_common = not any(map(is_rare, names.words(error.key)))
        if chain and not _FRAME.search(error.traceback) and (is_own_check or is_common):
            # The script raised it. With other names, it would be any script's error.
            words = public_words(f"{error.class_name} {error.up_to_key}")
            is_sure = is_own_check and not _is_short(words[1:])
            yield Clue(Basis.WHOLE_MESSAGE if is_sure else Basis.COMMON_MESSAGE, (" ".join(words),))
        elif error.phrases:
            yield from _proofs(error, log, case, names)
            yield from _likenesses(error, log, case, names)
            if chain:
                yield from _first_line_clues(chain[0].message, error.key, names)


def _read(link: ExceptionInfo, pattern: str, log: str, names: Names) -> _Error | None:
    """With no pattern, the key is the message's first line."""
    try:
        found = regex.search(pattern or ".+", link.message, timeout=MAX_SECONDS)
    except TimeoutError:
        return None
    if not found:
        return None
    head = link.message[: found.start()].rpartition("\n")[2][-_MAX_LINE:]
    tail = link.message[found.start() :].partition("\n")[0][:_MAX_LINE]
    # The key is whole words, though the symptom may name only a part of one.
    before, after = re.sub(r"\w+$", "", head), re.sub(r"^\w+", "", tail[len(found[0]) :])
    key = (head + tail).removeprefix(before).removesuffix(after)
    # A guard is followed by the code that it came from.
    line = (head + tail).partition("  # ")[0]
    name, words = link.classes[0].lower(), names.words(key)
    if "==" in words and GUARDED in public_words(line):
        words = [GUARDED, *words[words.index("==") :]]
    elif ".*" in pattern or ".+" in pattern:
        # What a wildcard stands for differs from one occurrence to the next.
        literal = tuple(public_words(re.sub(r"\\\w", " ", pattern)))
        words = [GAP if is_rare(word) and not word.startswith(literal) else word for word in words]
    elif len(words) <= 1:
        # One word needs the word before it, which for `KeyError: 416` is the class.
        words.insert(0, [name, *names.words(before)][-1])
    is_short = _is_short(words) and name not in words
    context = (name, *_opening(link.message, names), *_opening(line, names)) if is_short else ()
    identifiers = [one for one in _IDENTIFIER.findall(key) if GAP not in names.words(one)]
    parts = re.sub(r"(?m)^\[rank\d+\]: ", "", log).split(TRACEBACK)[1:]
    traceback = re.sub(r"(?s)(\n\S[^\n]*).*", r"\1", next((p for p in parts if key in p), ""))
    return _Error(link.classes[0], key, line, phrases_of(words), context, identifiers, traceback)


def _proofs(error: _Error, log: str, case: Case, names: Names) -> Iterator[Clue]:
    """Yields the clues that show the same bug: every uncommon word of the line, and one more sign.

    Either torch's internals failed in the same function, or the message has the same identifier
    and is a graph break or came through the bug's library or operator.
    """
    line = (*error.phrases, *sorted(filter(is_rare, {*names.words(error.line)})))
    if error.context:
        # Alone, a short key such as torch.uint32 may be a part of the code that a traceback quotes.
        words = names.words(f"{error.class_name} {error.up_to_key}")
        line += phrases_of(words[-_WORDS_IN_A_LONG_KEY:])
    libraries = _libraries(case)
    # Under run_node, Dynamo runs the user's own operation, which fails as it would for anyone.
    is_users = ", in run_node\n" in log or "fake tensor" in error.line
    if error.tripped_in and not is_users:
        yield Clue(Basis.FRAME, line, libraries, after=error.tripped_in)
    # Python says "'X' object" of whatever it is handed, and a user may have handed it that.
    handed = "".join(re.findall(r"'([\w.]+)' object", error.key)).lower()
    is_blamed = any(word in handed for word in filter(is_rare, words_of(case.title)))
    if not error.identifiers or (handed and not is_blamed):
        return
    innermost = error.traceback.rpartition("\n  File")[2]
    is_librarys_check = _frames(f"File{innermost}", *libraries) and " raise " in innermost
    if (frames := _frames(log, *libraries)) and not is_librarys_check:
        yield Clue(Basis.FRAME, (*line, frames[-1]))
    elif error.class_name == "Unsupported" and not is_users:
        yield Clue(Basis.WHOLE_MESSAGE, line, libraries)
    if not handed:
        yield from _operator_proofs(error, line, log, case)


def _operator_proofs(error: _Error, line: tuple[str, ...], log: str, case: Case) -> Iterator[Clue]:
    """Yields the clues that the title's operator failed, for something other than itself."""
    in_title = re.findall(r"\w+(?:\.\w+)+", case.title)
    for call in sorted({*re.findall(r"(?<![\w.])torch\.(?!compile\b)[\w.]+(?=\()", log)}):
        inner = [one.strip("'`") for one in error.identifiers if one.strip("'`") not in call]
        if inner and any(f".{name}." in f".{call}." for name in in_title):
            # A user who calls the inner operator may have given it the bad input.
            own_calls = [_phrase(f"{part} {one}") for part in call.split(".")[:-1] for one in inner]
            yield Clue(
                Basis.WHOLE_MESSAGE, (*line, _phrase(call)), _libraries(case), tuple(own_calls)
            )


def _likenesses(error: _Error, log: str, case: Case, names: Names) -> Iterator[Clue]:
    """Yields the clues that it may be the bug. A key of common words needs the bug's frames."""
    phrases, context = error.phrases, error.context
    if error.tripped_in:
        raised = error.traceback.rpartition("\n")[2].partition(":")[0]
        yield Clue(Basis.FUNCTION, tuple(public_words(raised)), after=error.tripped_in)
    frames = _frames(log, *_libraries(case)) or _frames(error.traceback, "torch")
    if frames and len(error.identifiers) > 1:
        # As in "'ndarray' object has no attribute 'ge'", the last name may be another.
        rest = phrases_of(names.words(error.key.replace(error.identifiers[-1], f" {GAP} ")))
        yield Clue(Basis.FUNCTION, (*rest, *frames))
    if any(map(is_rare, " ".join(phrases).split())):
        yield Clue(Basis.PART_OF_MESSAGE, phrases, context)
        return
    if frames and not error.tripped_in:
        yield Clue(Basis.PART_OF_MESSAGE, (*phrases, *frames), context)
    yield Clue(Basis.COMMON_MESSAGE, phrases, context, none_of=(FRAME,))
    # Dynamo's errors are often shown without torch's frames.
    for sign in ("_dynamo", "from user code") if "_dynamo" in log else ():
        yield Clue(Basis.COMMON_MESSAGE, (*phrases, sign), context, none_of=(TORCH_FRAME,))


def _frames(log: str, *packages: str) -> list[str]:
    """The two innermost frames in these packages, each as a phrase, the innermost last."""
    frames = [frame for frame in _FRAME.findall(log) if frame[0].split("/")[1] in packages]
    return [_phrase(f"{path} in {function}") for path, function in frames[-2:]]


def _first_line_clues(message: str, key: str, names: Names) -> Iterator[Clue]:
    """Yields a clue for a text that stops at the message's first line, before its key."""
    line, _, rest = message.partition("\n")
    is_only_a_wrapper = re.match(r"\w+(Error|Exception): ", rest)
    opening = _opening(line, names)
    if key in line or key not in rest or is_only_a_wrapper or not opening:
        return
    last = names.words(line)[-2:]
    ending = () if GAP in last else (" ".join([*last, END]),)
    if ending or sum(map(is_rare, opening[0].split())) > 1:
        yield Clue(Basis.FIRST_LINE, (*opening, *ending), after=LAST_LINE)


def _declared_clues(
    symptom: dict[str, str], names: Names, operators: tuple[str, ...]
) -> Iterator[Clue]:
    """Yields clues for a symptom that no stored exception shows, as when the case needs a GPU."""
    literals = [
        one for one in symptom.get("pattern", "").split("|") if re.fullmatch(r"[\w ]+", one)
    ]
    exception = symptom.get("exception", "").lower()
    for text in filter(None, [symptom.get("message"), symptom.get("output"), *literals]):
        is_own_check = any(text in one for one in names.strings)
        words = public_words(text) if is_own_check else names.words(text)
        phrases = phrases_of(words)
        if phrases and exception and _is_short(words):
            phrases += (exception,)
        if any(map(is_rare, words)) and (exception or not _is_short(words)):
            yield Clue(Basis.DECLARED, phrases)
        elif phrases and operators:
            yield Clue(Basis.DECLARED, phrases, operators)


def _operators(case: Case, names: Names) -> tuple[str, ...]:
    """The operators that a case's title names. Of linalg.eigvals, that is the last name."""
    in_title = words_of(re.sub(r"\w+\.(?=\w)", "", publishable(case.title)))
    return tuple(sorted(filter(is_rare, names.used & {*in_title})))


def _libraries(case: Case) -> tuple[str, ...]:
    names = {*map(package_name, case.dependencies), *(name for name, _ in case.vary)}
    return tuple(sorted(name.replace("-", "_") for name in names - {"numpy"}))


def _phrase(text: str) -> str:
    return " ".join(public_words(text))


def _is_short(words: list[str]) -> bool:
    return len(words) - words.count(GAP) < _WORDS_IN_A_LONG_KEY


def _opening(message: str, names: Names) -> tuple[str, ...]:
    """The phrase that a message begins with, if that has several words."""
    words = names.words(message[:_MAX_LINE].partition("\n")[0])[:_WORDS_IN_AN_OPENING]
    return tuple(phrase for phrase in phrases_of(words)[:1] if " " in phrase.strip("0. "))
