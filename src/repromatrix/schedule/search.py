"""Which torch version to try next, so as to date a change with few installs.

`versions` are in order. `known` has the outcome of each that was tried, conclusive or not.
"""

import itertools
from collections.abc import Container, Iterator, Mapping, Sequence

from repromatrix.model.cell import Channel, channel_of, minor_of
from repromatrix.model.verdict import CONCLUSIVE, Outcome

Known = Mapping[str, Outcome]


def next_to_narrow(versions: Sequence[str], known: Known, at_hand: Container[str]) -> str | None:
    """None once no change has an untried version between its sides."""
    for before, after in _changes(versions, known):
        inside = versions[before + 1 : after]
        # Releases are cut from branches, so the nightlies between two cannot date their change.
        has_nightly = Channel.NIGHTLY in (channel_of(versions[before]), channel_of(versions[after]))
        for channel in (Channel.STABLE, Channel.NIGHTLY)[: 1 + has_nightly]:
            if choice := _middle([v for v in inside if channel_of(v) is channel], known, at_hand):
                return choice
    return None


def next_to_bisect(versions: Sequence[str], known: Known, at_hand: Container[str]) -> str | None:
    """The ends, then each change that shows. If the ends tell of none, the minors between them."""
    ends = (versions[-1], versions[0])
    untried = next((end for end in ends if end not in known), None)
    if choice := untried or next_to_narrow(versions, known, at_hand):
        return choice
    outcomes = {known[end] for end in ends}
    ends_agree = len(outcomes) == 1 and outcomes <= CONCLUSIVE
    if not ends_agree and any(_changes(versions, known)):
        return None
    releases = [version for version in versions if channel_of(version) is Channel.STABLE]
    minors = [
        next((patch for patch in patches if known.get(patch) in CONCLUSIVE), patches[-1])
        for patches in (list(group) for _, group in itertools.groupby(releases, minor_of))
    ]
    return _middle(minors, known, at_hand)


def _changes(versions: Sequence[str], known: Known) -> Iterator[tuple[int, int]]:
    conclusive = [n for n, version in enumerate(versions) if known.get(version) in CONCLUSIVE]
    for before, after in itertools.pairwise(conclusive):
        if known[versions[before]] is not known[versions[after]]:
            yield before, after


def _middle(versions: Sequence[str], known: Known, at_hand: Container[str]) -> str | None:
    """Of the longest untried stretch, since inconclusive versions come in runs."""
    groups = itertools.groupby(versions, known.__contains__)
    stretches = sorted((list(group) for is_known, group in groups if not is_known), key=len)
    for stretch in reversed(stretches):
        # One that is installed costs no download, however far from the middle.
        if installed := [n for n, version in enumerate(stretch) if version in at_hand]:
            return stretch[min(installed, key=lambda n: abs(2 * n - len(stretch) + 1))]
    return stretches[-1][len(stretches[-1]) // 2] if stretches else None
