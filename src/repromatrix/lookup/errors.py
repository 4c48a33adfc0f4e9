"""Works out from a case's stored failures how the same bug would read in somebody else's log.

The *key* of a failure is the part of its message that the case's symptom names. A key alone is a
"may be". It takes the rest of its line, or the frame that raised it, to call an error the same.
"""

import builtins
import re
import string
from collections.abc import Iterator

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
from repromatrix.lookup.text import END, START, TORCH_FRAME, is_rare, words_of
from repromatrix.model.case import Case, Symptom, package_name
from repromatrix.model.records import Attempt, ExceptionInfo
from repromatrix.model.verdict import SHOWS_BUG
from repromatrix.privacy import publishable

# A key of fewer words could turn up in any text.
_WORDS_IN_A_LONG_KEY = 3
_RARE_WORDS_TO_BE_SURE = 2
_WORDS_IN_AN_OPENING = 6
_WITHOUT_DIGITS = str.maketrans("", "", string.digits)
_FRAME = re.compile(r'File "[^"]*-packages/(\w+)/(?:[^"]*/)?(\w+)\.py", line \d+, in (\w+)')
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
        else:
            frame = _deciding_frame(log, _libraries(case))
            yield from _key_clues(key, link, frame, _settings(log, case, names), names)
    if keys and evidence.chains:
        yield from _first_line_clues(chain[0], symptom, names)


def _key_clues(
    key: Key, link: ExceptionInfo, frame: str, settings: list[str], names: Names
) -> Iterator[Clue]:
    name, words = link.classes[0].lower(), with_gaps(key.text, names)
    if len(words) <= 1:
        # One word needs the word before it, which for `KeyError: 416` is the class.
        words.insert(0, [name, *with_gaps(key.before, names)][-1])
    phrases = phrases_of(words)
    if not phrases:
        return
    fixed = [word for word in words if word != GAP]
    is_short = len(fixed) < _WORDS_IN_A_LONG_KEY and name not in fixed
    context = (name, *_opening(link, names)) if is_short else ()

    if frame:
        yield Clue(Basis.FRAME, (*phrases, frame), context)
    # A guard is followed by the code that it came from.
    line = f"{key.before}{key.text}{key.after}".partition("  # ")[0]
    rare = sorted({*filter(is_rare, fixed_words(line, names))})
    if len(rare) >= _RARE_WORDS_TO_BE_SURE:
        for setting in settings or [""]:
            yield Clue(Basis.WHOLE_MESSAGE, (*phrases, *rare, *public_words(setting)), context)
    opening = with_gaps(line, names)[:_WORDS_IN_A_LONG_KEY]
    if is_short and opening and opening[0] != GAP and line not in link.message.partition("\n")[0]:
        # A text that starts with this later line, such as a failed guard, needs no more context.
        yield Clue(Basis.PART_OF_MESSAGE, (f"{START} {phrases_of(opening)[0]}", *phrases))
    if any(map(is_rare, fixed)):
        yield Clue(Basis.PART_OF_MESSAGE, phrases, context)
    elif not frame and not hasattr(builtins, link.classes[0]):
        # The words are common, but the class is torch's own.
        yield Clue(Basis.PART_OF_MESSAGE, phrases, context or (name,))
    else:
        # Where torch's frames are shown, and are not the bug's, it is another bug.
        yield Clue(Basis.COMMON_MESSAGE, phrases, context, none_of=(TORCH_FRAME,))


def _first_line_clues(link: ExceptionInfo, symptom: Symptom, names: Names) -> Iterator[Clue]:
    """For a text that stops after the exception's own line, although the key comes later."""
    line, _, rest = link.message.partition("\n")
    is_only_a_wrapper = re.match(r"\w+(Error|Exception): ", rest)
    opening = _opening(link, names)
    if key_in(line, symptom) or not key_in(rest, symptom) or is_only_a_wrapper or not opening:
        return
    last = with_gaps(line, names)[-2:]
    if GAP not in last:
        yield Clue(Basis.FIRST_LINE, (*opening, " ".join([*last, END])))
    elif sum(map(is_rare, opening[0].split())) >= _RARE_WORDS_TO_BE_SURE:
        yield Clue(Basis.FIRST_LINE, opening, none_of=(TORCH_FRAME,))


def _printed_clues(evidence: Evidence, names: Names) -> Iterator[Clue]:
    """What a native library printed before the failure, which is all that a crash leaves."""
    line = evidence.own_output.partition("\n")[0][:MAX_LINE]
    words = with_gaps(line, names)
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
        if phrases and symptom.exception and len(words) < _WORDS_IN_A_LONG_KEY:
            phrases += (symptom.exception.lower(),)
        if any(map(is_rare, words)) and (len(words) >= _WORDS_IN_A_LONG_KEY or symptom.exception):
            yield Clue(Basis.DECLARED, phrases)
        elif phrases and operators:
            yield Clue(Basis.DECLARED, phrases, operators)


def _settings(log: str, case: Case, names: Names) -> list[str]:
    """Somebody who has the message and none of these words may have simply made a mistake."""
    if libraries := _libraries(case):
        return libraries
    return ["_dynamo"] if "/torch/_dynamo/" in log else list(_operators(case, names))


def _operators(case: Case, names: Names) -> tuple[str, ...]:
    """Those that its title names. Of linalg.eigvals, that is the last name."""
    in_title = words_of(re.sub(r"\w+\.(?=\w)", "", publishable(case.title)))
    return tuple(sorted(filter(is_rare, names.used & {*in_title})))


def _libraries(case: Case) -> list[str]:
    names = {*map(package_name, case.dependencies), *(name for name, _ in case.vary)}
    return sorted(name.replace("-", "_") for name in names - {"numpy"})


def _deciding_frame(log: str, libraries: list[str]) -> str:
    """The innermost frame of the case's library, or the one of torch that tripped.

    Where torch raises an error on purpose, its frame is the same whatever the cause.
    """
    deciding = [frame for frame in _FRAME.findall(log) if frame[0] in libraries]
    # Of a chain of tracebacks, the first is the cause's.
    frames = re.split(r"\n(?=\S)", log.partition(TRACEBACK)[2], maxsplit=1)[0]
    innermost = frames.rpartition('File "')[2]
    if not deciding and "-packages/torch/" in innermost and not _RAISES.search(innermost):
        deciding = _FRAME.findall(frames)
    return " ".join(public_words("{1}.py in {2}".format(*deciding[-1]))) if deciding else ""


def _opening(link: ExceptionInfo, names: Names) -> tuple[str, ...]:
    """The phrase that its message begins with, if that has several words."""
    words = with_gaps(link.message[:MAX_LINE].partition("\n")[0], names)[:_WORDS_IN_AN_OPENING]
    return tuple(phrase for phrase in phrases_of(words)[:1] if " " in phrase)
