"""Which torch versions exist, and which lie next to each other."""

from dataclasses import dataclass

from repromatrix.model.cell import Channel, channel_of, is_on_main, torch_order


@dataclass(frozen=True)
class KnownReleases:
    # The list of torch versions that each run saw.
    listings: frozenset[frozenset[str]] = frozenset()
    versions: frozenset[str] = frozenset()

    def with_listing(self, versions: tuple[str, ...]) -> "KnownReleases":
        return KnownReleases(self.listings | {frozenset(versions)}, self.versions | {*versions})

    def are_adjacent(self, before: str, after: str) -> bool:
        """Whether no release lies between two releases, or no nightly between two nightlies."""
        if is_on_main(before) != is_on_main(after):
            return False
        # Only a list that holds both sides can tell that nothing lies between them.
        sides = {side for side in (before, after) if channel_of(side) is not Channel.RC}
        if not any(sides <= listing for listing in self.listings):
            return False
        channel = Channel.NIGHTLY if is_on_main(before) else Channel.STABLE
        return not any(
            torch_order(before) < torch_order(version) < torch_order(after)
            for version in self.versions
            if channel_of(version) is channel
        )
