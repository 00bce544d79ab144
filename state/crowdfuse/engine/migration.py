"""Brings a question that an earlier release stored up to date."""

from crowdfuse.engine.publishing import decide_items
from crowdfuse.engine.store import Store


def migrated(store: Store, stored_format: int) -> Store:
    if stored_format < 2:
        # Format 1 gave unanswered items a label, froze undecided ones, and marked fewer ties and
        # contested ones. No sweep would mend the items that have left the window.
        decide_items(store.state, store.items.held())
    return store
