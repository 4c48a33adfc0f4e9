"""How a bug shows, and what else a header tells the judge. Nothing here holds a script's source."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, TypeVar, get_args

from repromatrix.model.observations import Watch

# The fields of each condition are named as the header's keys are.


@dataclass(frozen=True, kw_only=True)
class Worded:
    """A condition that may ask for some text in a message."""

    message: str | None = None
    pattern: str | None = None

    @property
    def names_a_message(self) -> bool:
        return bool(self.message or self.pattern)


@dataclass(frozen=True)
class Raises(Worded):
    exception: str | None = None


@dataclass(frozen=True)
class Warns(Worded):
    warning: str


@dataclass(frozen=True)
class Recompiles(Worded):
    recompiles: int


@dataclass(frozen=True)
class BreaksGraph(Worded):
    graph_break: bool


@dataclass(frozen=True)
class Crashes:
    signal: str


@dataclass(frozen=True)
class Hangs:
    hang: bool


@dataclass(frozen=True)
class RunsOutOfMemory:
    oom: bool


@dataclass(frozen=True)
class Exits:
    exit: int


@dataclass(frozen=True)
class Prints:
    output: str


@dataclass(frozen=True)
class PrintsWrongOutput:
    """Both outputs are as a report quotes them, so they match whatever the spacing."""

    wrong_output: str | None = None
    right_output: str | None = None


@dataclass(frozen=True)
class DiffersFromEager:
    differs_from_eager: bool


# The least ratio that counts as a difference in cost, unless a header names another. As in asv.
LEAST_FACTOR = 1.1


@dataclass(frozen=True)
class Slower:
    slower: bool | float = True
    watch: ClassVar[Watch] = "time"

    @property
    def factor(self) -> float:
        return LEAST_FACTOR if self.slower is True else self.slower


@dataclass(frozen=True)
class UsesMoreMemory:
    more_memory: bool | float = True
    watch: ClassVar[Watch] = "memory"

    @property
    def factor(self) -> float:
        return LEAST_FACTOR if self.more_memory is True else self.more_memory


# No single attempt can show one of these. It takes two versions that run in turns.
Cost = Slower | UsesMoreMemory

# The order matters: a symptom's first condition gets its `message` and `pattern`.
Condition = (
    Warns
    | Recompiles
    | BreaksGraph
    | Raises
    | Prints
    | PrintsWrongOutput
    | Crashes
    | Hangs
    | RunsOutOfMemory
    | Exits
    | DiffersFromEager
    | Cost
)
_Kind = TypeVar("_Kind")
_WORDS = ("message", "pattern")


def _is_set(value: object) -> bool:
    return value is not None and value is not False


@dataclass(frozen=True)
class Symptom:
    """One way that the bug shows: a table of the header. All of its conditions must hold."""

    conditions: tuple[Condition, ...]

    @classmethod
    def of(cls, **keys: Any) -> "Symptom":
        """Makes one from a header's keys, which are spelled with underscores here."""
        left = {key: value for key, value in keys.items() if _is_set(value)}
        conditions = []
        for kind in get_args(Condition):
            names = [field.name for field in fields(kind) if field.name in left]
            # A message alone is that of an exception.
            if set(names).difference(_WORDS) or (names and kind is Raises):
                conditions.append(kind(**{name: left.pop(name) for name in names}))
        if left:
            raise TypeError(f"no condition has the keys {sorted(left)}")
        return cls(tuple(conditions))

    @property
    def keys(self) -> dict[str, object]:
        """The table, as a header spells it."""
        pairs = [pair for condition in self.conditions for pair in vars(condition).items()]
        pairs.sort(key=lambda pair: pair[0] in _WORDS)
        return {key.replace("_", "-"): value for key, value in pairs if _is_set(value)}

    def find(self, kind: type[_Kind]) -> _Kind | None:
        return next((one for one in self.conditions if isinstance(one, kind)), None)

    @property
    def cost(self) -> Cost | None:
        return self.find(Slower) or self.find(UsesMoreMemory)

    @property
    def means_exit_zero(self) -> bool:
        return Exits(0) in self.conditions


DIFFERS_FROM_EAGER = Symptom.of(differs_from_eager=True)


@dataclass(frozen=True)
class Declared:
    """What a case declares, apart from its symptoms, that bears on the outcome of an attempt."""

    device: Literal["cpu", "cuda", "any"] = "any"
    accelerator: str = ""
    # None leaves it to whether the script calls torch.compile.
    compiles: bool | None = None
    requires_python: str = ""
    ranks: int = 0
    # The script is written the other way round, with `exit = 0` for a symptom.
    is_reversed: bool = False
    # The logs that Dynamo is asked for, as in TORCH_LOGS.
    logs: str = ""
    # What a person must settle before a clean end can be a pass.
    todo: str = ""
    # What the probe has to watch in each attempt.
    watches: frozenset[Watch] = frozenset()
    # For a test suite, the id of the test or of the whole suite.
    test: str = ""
