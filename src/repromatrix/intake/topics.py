"""What kind of bug a report is about, going by its title."""

import re
from enum import Enum

_WARNING = r"warn|deprecat|spam"
_RECOMPILES = r"re-?compil|compiles? (again|twice|a second)"
_GRAPH_BREAK = r"graph.?break|breaks? the graph"
_NOT_DENIED = r"(?<!no )(?<!without )(?<!missing )(?<!not )"
# With these, some other failure is the bug.
_NO_OTHER_FAILURE = r"^(?!.*(\b(instead|rather|better|clear\w*)\b|(should|must) ?(not|n't))).*"


class Topic(Enum):
    """Each topic's value is a pattern. A title may have several topics, or none."""

    # Not where the word describes a log entry or an input, as in "silent graph break".
    VALUES = (
        r"\b(wrong|incorrect|mismatch|silent|nans?\b|not match|differ(s|ence)?\b"
        r"|different (result|output|grad|from|than))"
        rf"(?!\w* ({_WARNING}|{_RECOMPILES}|{_GRAPH_BREAK}))"
    )
    FAILURE = rf"{_NOT_DENIED}\b(crash|fail|\w*error|exception|hang)"
    WARNING = rf"{_NOT_DENIED}({_WARNING})"
    RECOMPILES = _RECOMPILES
    GRAPH_BREAK = rf"{_NOT_DENIED}({_GRAPH_BREAK})"
    # It says when the bug shows, and is not the bug.
    LOG_AS_SETTING = (
        rf"\b(after|on|upon|with|during|across|around) (an? |the )?({_RECOMPILES}|{_GRAPH_BREAK})"
    )
    TIME = (
        r"\b(slow(?!_)|speed|faster(?!.?r-?cnn)|perf(ormance)?\b|throughput|latency|quadratic"
        r"|(?<!reduce.)overhead"
        r"|longer (than|to)|(x|times|much) longer|takes? (\w+ )?(long|forever|minutes)"
        r"|(compil\w+|tracing|export|step|start.?up|execution|inference|training) time\b)"
    )
    # Not where the word is about a layout, a bad access or the name of a feature.
    MEMORY = (
        r"\b(?<!shared )(?<!pinned )(?<!pin )(?<!illegal )(memory|v?ram|rss|oom)\b"
        r"(?![ -](format|layout|access|address|overlap|corrupt|efficient|location|map))"
    )
    # Of memory, or of anything else.
    LEAK = r"\bleak(s|ed|ing|age)?\b"
    # Bad input goes through. That eager lets it through is no complaint.
    MISSING_ERROR = (
        rf"{_NO_OTHER_FAILURE}(?<!eager )(?<!eager does )(?<!eager mode does )("
        r"\b(incorrectly|silently|wrongly) (accept|allow|succeed)"
        r"|(not|doesn't|don't|fails to|no longer) (raise|throw|reject|error)\b"
        r"|\b(no|missing) (error|exception) (is |was )?(raised|thrown|for|when|on)\b"
        r")(?![\w ]{0,20}\b(?<!like )(?<!as )eager(?! (does|raises)))"
    )
    # Either nothing is raised, or the wrong error is.
    WANTS_ERROR = rf"{_NO_OTHER_FAILURE}should (raise|throw|reject|error)\b"
    IN_EAGER_TOO = (
        r"^(?!.*(differ|mismatch|between|inconsisten|disagree|diverg)).*"
        r"(\b(in|both) (eager (mode )?and|\S*compile\S* and eager)|\beager (mode )?(too|as well))"
    )
    REPEATED = r"\b(every|each|repeated\w*|keeps|excessive|limit)\b"


def topics_of(title: str) -> set[Topic]:
    return {topic for topic in Topic if re.search(topic.value, title, re.IGNORECASE)}
