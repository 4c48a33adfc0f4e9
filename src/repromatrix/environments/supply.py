"""Puts the parts of this package together for one run."""

from collections.abc import Callable

from repromatrix.backends.protocol import Backend
from repromatrix.config import cache_root
from repromatrix.environments.budget import Budget
from repromatrix.environments.cache import Cache
from repromatrix.environments.environment import Source
from repromatrix.environments.interpreters import Interpreters
from repromatrix.environments.locks import Locks
from repromatrix.environments.managed import ManagedSource
from repromatrix.environments.resolver import Resolver
from repromatrix.environments.uv import Uv
from repromatrix.matrix.catalog import Offer
from repromatrix.matrix.index import Indexes
from repromatrix.store.files import Store


class Supply:
    """Touches neither disk nor network until an environment is asked for."""

    def __init__(
        self,
        backend: Backend,
        indexes: Indexes,
        store: Store,
        max_disk: int,
        refresh: bool,
        tell: Callable[[str], None],
    ) -> None:
        self.mirrors = indexes.mirrors
        self.locks = Locks(cache_root() / "locks")
        budget = Budget(backend.storage, max_disk, self.locks, Uv(backend, self.mirrors))
        self.cache = Cache(budget, tell)
        self._resolver = Resolver(indexes, store, backend.host().platform, refresh)
        self._interpreters: dict[Backend, Interpreters] = {}

    def source(self, offer: Offer, backend: Backend) -> Source:
        """`backend` must share its storage with the one that this supply was made for."""
        if backend not in self._interpreters:
            self._interpreters[backend] = Interpreters(backend, Uv(backend, self.mirrors))
        return ManagedSource(offer, self._resolver, self._interpreters[backend], self.cache)
