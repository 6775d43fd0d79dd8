"""What a study can show of a run that is being watched. `tools.view.watch` has the page."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from hal.exact.rules import Array
from tools.core.picture import Layer, Region


class Watcher(Protocol):
    backdrop: Callable[[Region], list[Layer]]
    """What a camera sees of a region of the floor just now."""

    @property
    def present(self) -> bool:
        """Whether a page is open."""

    def open_page(self, show: Any) -> None:
        """Open the page on a `tools.view.show.Show`."""

    def generation(self, state: dict[str, Array], columns: Sequence[str], timeline: Array, last: int) -> None:
        """Offline evolution has finished a generation on its way to the `last`, and will not change these arrays."""
