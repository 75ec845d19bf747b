"""Progress bars and messages. Both go to standard error."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger("asc_keras")


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=sys.stderr)


log.addHandler(_AboveBars())
log.setLevel(logging.INFO)
log.propagate = False


def progress_bar(
    description: str,
    items: Iterable[Any] | None = None,
    *,
    total: int | None = None,
    unit: str = "clip",
    initial: int = 0,
) -> tqdm:
    """A bar that shows once a job has taken a second; `log.setLevel("WARNING")` hides it."""
    interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        items,
        desc=description,
        total=total,
        unit=unit,
        unit_scale=unit == "B",
        initial=initial,
        delay=1,
        mininterval=0.2 if interactive else 10,
        disable=not log.isEnabledFor(logging.INFO),
    )
