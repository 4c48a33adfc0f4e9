"""Works out from a case's stored failures how the same bug would read in somebody else's log.

The *key* of a failure is the part of its message that the case's symptom names. A key alone is a
"may be". It takes the rest of its line, or the frame that raised it, to call an error the same.
"""

import builtins
import re
import string
from collections.abc import Iterator
from dataclasses import dataclass

from repromatrix.analysis.verdict import Verdict
from repromatrix.judge.evidence import Evidence, gather, root_cause
from repromatrix.judge.tracebacks import TRACEBACK
from repromatrix.lookup.clue import Basis, Clue
from repromatrix.lookup.names import Names
from repromatrix.lookup.phrases import (
    GAP,
    MAX_LINE,
    Key,
    fixed_words,
    key_in,
    phrases_of,
    public_words,
    with_gaps,
)
from repromatrix.lookup.text import END, FRAME, GUARDED, LAST_LINE, TORCH_FRAME, is_rare, words_of
from repromatrix.model.case import Case, Symptom, package_name
from repromatrix.model.records import Attempt, ExceptionInfo
from repromatrix.model.verdict import SHOWS_BUG
from repromatrix.privacy import publishable

# A key of fewer words could turn up in any text.
_WORDS_IN_A_LONG_KEY = 3
_RARE_WORDS_TO_BE_SURE = 2
_WORDS_IN_AN_OPENING = 6
_WITHOUT_DIGITS = str.maketrans("", "", string.digits)
# Its package, its file within that, and its function.
_FRAME = re.compile(r'File "[^"]*-packages/(\w+)/([^"]*\.py)", line \d+, in (\w+|<lambda>)')
_CALL = re.compile(r"(?<![\w.])\w+(?:\.\w+)+(?=\()")
# What a text has if its error came through Dynamo, even with torch's frames cut out.
_SIGNS_OF_DYNAMO = ("_dynamo", "from user code")
_RAISES = re.compile(r"\n +(raise|assert)\b")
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
class _Message:
    """What a text must have of a failure's message."""

    class_name: str
    # The key's line, and the key less the script's own names.
    line: str
    phrases: tuple[str, ...]
    # A short key could be in any text, so the text must also have one of these.
    context: tuple[str, ...]


def reproductions(verdict: Verdict) -> list[Attempt]:
    """One for each torch version and way of failing, unless only numbers tell two apart."""
    shown = {(r.torch, r.signature): r.evidence for r in verdict.results if r.outcome in SHOWS_BUG}
    attempts = filter(None, shown.values())
    return list({attempt.log.translate(_WITHOUT_DIGITS): attempt for attempt in attempts}.values())


def error_clues(verdict: Verdict, names: Names) -> Iterator[Clue]:
    case, symptoms = verdict.case, verdict.criterion.symptoms
    operators = _operators(case, names)
    unseen = {symptom for symptom in symptoms if not symptom.signal}
    for attempt in reproductions(verdict):
        evidence = gather(attempt, case.source)
        yield from _printed_clues(evidence, names)
        for symptom in symptoms or [Symptom()]:
            if found := list(_message_clues(evidence, symptom, case, names)):
                unseen.discard(symptom)
                yield from found
    for symptom in symptoms:
        if symptom in unseen:
            yield from _declared_clues(symptom, names, operators)
        is_common = symptom.signal in _COMMON_SIGNALS
        if symptom.signal and (operators or not is_common):
            for name in (symptom.signal.lower(), *_SIGNAL_WORDS.get(symptom.signal, ())):
                yield Clue(Basis.CRASH, (name,), operators if is_common else ())


def _message_clues(
    evidence: Evidence, symptom: Symptom, case: Case, names: Names
) -> Iterator[Clue]:
    log, has_message = evidence.attempt.log, bool(symptom.message or symptom.pattern)
    # A failed assert_close reads the same whatever was wrong.
    if symptom.signal or symptom.output or "-packages/torch/testing/" in log:
        return
    if evidence.chains:
        chain = evidence.chains[0]
    elif has_message:
        # It is that of a warning or of a log entry.
        chain = (ExceptionInfo(("Warning",), evidence.output),)
    else:
        return
    links = chain if has_message else (root_cause(chain),)
    keys = [(link, key) for link in links if (key := key_in(link.message, symptom))]
    for link, key in keys:
        is_written_in_script = any(key.text in text for text in names.strings)
        is_common = not any(map(is_rare, fixed_words(key.text, names)))
        if evidence.chains and not _FRAME.search(log) and (is_written_in_script or is_common):
            # The script raised it. With other names, it would be any script's error.
            words = public_words(f"{link.classes[0]} {key.before}{key.text}")
            basis = Basis.WHOLE_MESSAGE if is_written_in_script else Basis.COMMON_MESSAGE
            yield Clue(basis, (" ".join(words),))
        elif (message := _message(key, link, names)).phrases:
            frame_clue = _frame_clue(message, log, _libraries(case))
            yield from filter(None, [frame_clue or _caller_clue(message, log)])
            yield from _whole_message_clues(message, _settings(log, case, names), names)
            yield from _key_clues(message, has_frame=bool(frame_clue))
    if keys and evidence.chains:
        yield from _first_line_clues(chain[0], symptom, names)


def _message(key: Key, link: ExceptionInfo, names: Names) -> _Message:
    name, words = link.classes[0].lower(), with_gaps(key.text, names)
    # A guard is followed by the code that it came from.
    line = f"{key.before}{key.text}{key.after}".partition("  # ")[0]
    if "==" in words and GUARDED in public_words(line):
        words = [GUARDED, *words[words.index("==") :]]
    elif len(words) <= 1:
        # One word needs the word before it, which for `KeyError: 416` is the class.
        words.insert(0, [name, *with_gaps(key.before, names)][-1])
    is_short = _is_short(words) and name not in words
    context = (name, *_opening(link.message, names), *_opening(line, names)) if is_short else ()
    return _Message(link.classes[0], line, phrases_of(words), tuple(dict.fromkeys(context)))


def _frame_clue(message: _Message, log: str, libraries: list[str]) -> Clue | None:
    """As in `KeyError: 416`, right after a frame of torch/_dynamo/resume_execution.py.

    The frame is the innermost of the case's library, or else the one of torch that tripped.
    Where torch raises an error on purpose, its frame is the same whatever the cause.
    """
    if own := [frame for frame in _FRAME.findall(log) if frame[0] in libraries]:
        # Dynamo lists the frames that it was tracing below its message, so they may be anywhere.
        return Clue(Basis.FRAME, (*message.phrases, _frame_phrase(own[-1])), message.context)
    first = _first_traceback(log)
    frames, innermost = _FRAME.findall(first), first.rpartition('File "')[2]
    if frames and "-packages/torch/" in innermost and not _RAISES.search(innermost):
        return Clue(Basis.FRAME, message.phrases, message.context, after=_frame_phrase(frames[-1]))
    return None


def _caller_clue(message: _Message, log: str) -> Clue | None:
    """For a common message that torch raises on purpose: the frame of torch that led to it."""
    frames = _FRAME.findall(_first_traceback(log))
    if len(frames) < 2 or any(map(is_rare, " ".join(message.phrases).split())):
        return None
    phrases = (*message.phrases, _frame_phrase(frames[-2]))
    return Clue(Basis.PART_OF_MESSAGE, phrases, message.context)


def _first_traceback(log: str) -> str:
    """Of a chain of tracebacks, the first is the cause's."""
    return re.split(r"\n(?=\S)", log.partition(TRACEBACK)[2], maxsplit=1)[0]


def _frame_phrase(frame: tuple[str, ...]) -> str:
    return " ".join(public_words("/{}/{} in {}".format(*frame)))


def _whole_message_clues(message: _Message, settings: list[str], names: Names) -> Iterator[Clue]:
    """As in `expected FunctionType found attrgetter operator.attrgetter(...)`, from Dynamo."""
    rare = sorted({*filter(is_rare, fixed_words(message.line, names))})
    if len(rare) >= _RARE_WORDS_TO_BE_SURE:
        for setting in settings:
            phrases = (*message.phrases, *rare, *phrases_of(public_words(setting)))
            yield Clue(Basis.WHOLE_MESSAGE, phrases, message.context)


def _key_clues(message: _Message, has_frame: bool) -> Iterator[Clue]:
    """As in `expected FunctionType found`, or the common `tuple index out of range`."""
    phrases, context = message.phrases, message.context
    if any(map(is_rare, " ".join(phrases).split())):
        yield Clue(Basis.PART_OF_MESSAGE, phrases, context)
    elif not has_frame and not hasattr(builtins, message.class_name):
        # The words are common, but the class is torch's own.
        yield Clue(Basis.PART_OF_MESSAGE, phrases, context or (message.class_name.lower(),))
    else:
        # Where frames are shown, and are not the bug's, it is another bug.
        yield Clue(Basis.COMMON_MESSAGE, phrases, context, none_of=(FRAME,))
        for sign in _SIGNS_OF_DYNAMO:
            yield Clue(Basis.COMMON_MESSAGE, (*phrases, sign), context, none_of=(TORCH_FRAME,))


def _first_line_clues(link: ExceptionInfo, symptom: Symptom, names: Names) -> Iterator[Clue]:
    """As in a text that stops at `Unsupported method call`, although the key comes later."""
    line, _, rest = link.message.partition("\n")
    is_only_a_wrapper = re.match(r"\w+(Error|Exception): ", rest)
    opening = _opening(line, names)
    if key_in(line, symptom) or not key_in(rest, symptom) or is_only_a_wrapper or not opening:
        return
    last = with_gaps(line, names)[-2:]
    ending = () if GAP in last else (" ".join([*last, END]),)
    if ending or sum(map(is_rare, opening[0].split())) >= _RARE_WORDS_TO_BE_SURE:
        yield Clue(Basis.FIRST_LINE, (*opening, *ending), after=LAST_LINE)


def _printed_clues(evidence: Evidence, names: Names) -> Iterator[Clue]:
    """As in `Intel MKL ERROR: ...`, which a native library prints before it fails or crashes."""
    line = evidence.own_output.partition("\n")[0][:MAX_LINE]
    # Several threads may print it on one line.
    words = with_gaps(re.sub(r"^(.+?)\1+$", r"\1", line), names)
    is_telling = sum(map(is_rare, words)) >= _RARE_WORDS_TO_BE_SURE
    if is_telling and TRACEBACK not in line and "error" in words:
        yield Clue(Basis.PART_OF_MESSAGE, phrases_of(words))


def _declared_clues(symptom: Symptom, names: Names, operators: tuple[str, ...]) -> Iterator[Clue]:
    """For a symptom that no stored exception shows, as when the case needs a GPU."""
    literals = [one for one in (symptom.pattern or "").split("|") if re.fullmatch(r"[\w ]+", one)]
    for text in filter(None, [symptom.message, symptom.output, *literals]):
        is_written_in_script = any(text in one for one in names.strings)
        words = public_words(text) if is_written_in_script else with_gaps(text, names)
        phrases = phrases_of(words)
        if phrases and symptom.exception and _is_short(words):
            phrases += (symptom.exception.lower(),)
        if any(map(is_rare, words)) and (symptom.exception or not _is_short(words)):
            yield Clue(Basis.DECLARED, phrases)
        elif phrases and operators:
            yield Clue(Basis.DECLARED, phrases, operators)


def _settings(log: str, case: Case, names: Names) -> list[str]:
    """Somebody who has the message and none of these may have simply made a mistake."""
    if libraries := _libraries(case):
        return libraries
    if "/torch/_dynamo/" in log:
        return ["_dynamo"]
    if not (operators := _operators(case, names)):
        return [""]
    # The whole call, as in torch.linalg.solve: a bare "solve" could be anybody's name.
    calls = sorted({*_CALL.findall(log)})
    named = [call for call in calls if call.rpartition(".")[2].lower() in operators]
    return [call for call in named if GAP not in with_gaps(call, names)]


def _operators(case: Case, names: Names) -> tuple[str, ...]:
    """Those that its title names. Of linalg.eigvals, that is the last name."""
    in_title = words_of(re.sub(r"\w+\.(?=\w)", "", publishable(case.title)))
    return tuple(sorted(filter(is_rare, names.used & {*in_title})))


def _libraries(case: Case) -> list[str]:
    names = {*map(package_name, case.dependencies), *(name for name, _ in case.vary)}
    return sorted(name.replace("-", "_") for name in names - {"numpy"})


def _is_short(words: list[str]) -> bool:
    return len(words) - words.count(GAP) < _WORDS_IN_A_LONG_KEY


def _opening(message: str, names: Names) -> tuple[str, ...]:
    """The phrase that it begins with, if that has several words."""
    words = with_gaps(message[:MAX_LINE].partition("\n")[0], names)[:_WORDS_IN_AN_OPENING]
    return tuple(phrase for phrase in phrases_of(words)[:1] if " " in phrase.strip("0. "))
