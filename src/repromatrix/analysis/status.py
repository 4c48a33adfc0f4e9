"""A timeline's status, from its two lines: the releases, and main."""

from repromatrix.analysis.changes import Change, Stretch, is_in_minor
from repromatrix.model.cell import Channel, channel_of, minor_of, torch_order
from repromatrix.model.verdict import Outcome, Status


def status_of(
    releases: list[Stretch], main: list[Stretch], across: Change | None
) -> tuple[Status, Change | None]:
    """With the change that it tells of. `across` is the change from one line to the other."""
    if not (releases and main):
        return _status_of_line(releases or main)
    release, nightly = releases[-1], main[-1]
    affected_releases = [stretch.newest for stretch in releases if stretch.is_affected]
    newest_minor = minor_of(release.newest.version)

    if not affected_releases and not nightly.is_affected:
        status, fix = _status_of_line(main)
        is_released = fix and torch_order(fix.after.torch) < release.newest.order
        return (Status.FIXED if is_released else status), fix
    if minor_of(nightly.newest.version) < newest_minor:
        # These nightlies are too old to say anything of main as it is now.
        if affected_releases:
            return _status_of_line(releases)
        return (Status.FIXED, across) if across else _status_of_line(main)
    if release.is_affected == nightly.is_affected:
        return _status_of_line(releases)

    change = nightly.start if is_in_minor(nightly.start, newest_minor) else across
    if release.is_affected:
        return (Status.FIXED_IN_PRERELEASE, change) if change else _status_of_line(releases)
    if nightly.newest.outcome is Outcome.FLAKY:
        return Status.FLAKY, None
    if change and all(step.order < torch_order(change.after.torch) for step in affected_releases):
        return Status.REGRESSED_IN_PRERELEASE, change
    return _status_of_line(releases) if affected_releases else (Status.OPEN, None)


def _status_of_line(line: list[Stretch]) -> tuple[Status, Change | None]:
    if not line:
        return Status.INCONCLUSIVE, None
    last = line[-1]
    if last.newest.outcome is Outcome.FLAKY:
        return Status.FLAKY, None
    if not last.start:
        if last.is_affected:
            return Status.OPEN, None
        return (Status.FLAKY if len(line) > 1 else Status.NOT_REPRODUCED), None
    is_released = any(channel_of(step.version) is Channel.STABLE for step in last.steps)
    if last.is_affected:
        return (Status.REGRESSED if is_released else Status.REGRESSED_IN_PRERELEASE), last.start
    return (Status.FIXED if is_released else Status.FIXED_IN_PRERELEASE), last.start
