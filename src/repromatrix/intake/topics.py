"""What kind of bug a report is about, going by its title."""

import re
from enum import Enum


class Topic(Enum):
    """Each is a pattern. A title may have several topics, or none."""

    VALUES = r"wrong|incorrect|differ|mismatch|silent"
    WARNING = r"(?<!no )(?<!without )(?<!missing )(?<!not )(warn|deprecat|spam)"
    RECOMPILES = r"re-?compil|compiles? (again|twice|a second)"
    GRAPH_BREAK = r"(?<!no )(?<!without )graph.?break|breaks? the graph"
    COST = r"slow|speed|\bperf|throughput|latency|\bleak|memory (us|grow|incr)"
    # Bad input goes through. With "instead", some other failure is the bug.
    MISSING_ERROR = (
        r"^(?!.*\b(instead|rather|better|clear\w*)\b).*("
        r"\b(incorrectly|silently|wrongly) (accept|allow|succeed)"
        r"|(not|n't|fails to|should|no longer) (raise|throw|reject|error)\b"
        r"|\b(no|missing) (error|exception) (is |was )?(raised|thrown|for|when|on)\b)"
    )
    REPEATED = r"\b(every|each|repeated\w*|keeps|excessive|limit)\b"


def topics_of(title: str) -> set[Topic]:
    topics = {topic for topic in Topic if re.search(topic.value, title, re.IGNORECASE)}
    # "Should not raise" complains of an error that is there.
    if re.search(r"(?i)(should|must) ?(not|n't)", title):
        topics.discard(Topic.MISSING_ERROR)
    return topics


def name_in(title: str) -> str | None:
    """The last part of the one function or class that it names, as "warn" for warnings.warn."""
    names = set(re.findall(r"(?<=`)[\w.]+(?=(?:\(\))?`)|\b[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+", title))
    names -= {"torch.compile", "torch._dynamo", "torch.export", "e.g"}
    return names.pop().rpartition(".")[2] if len(names) == 1 else None
