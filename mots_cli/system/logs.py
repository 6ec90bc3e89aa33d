"""Other libraries' log lines."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_logged_warnings() -> Iterator[None]:
    """Silences advice that does not apply, and then gives the caller's logging back as it was."""
    earlier = logging.root.manager.disable
    logging.disable(max(earlier, logging.WARNING))
    try:
        yield
    finally:
        logging.disable(earlier)
