"""What a gate needs from whoever runs it: a quiet machine to time on, and a place for progress."""

import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import TextIO


def _own_terminal() -> TextIO | None:
    return sys.stderr if sys.stderr and sys.stderr.isatty() else None


@dataclass(frozen=True)
class Surroundings:
    alone: Callable[[], AbstractContextManager[object]] = nullcontext
    """Holds back the run's other tests."""
    terminal: TextIO | None = field(default_factory=_own_terminal)

    def show(self, text: str) -> None:
        """Put `text` after the cursor, in place of the last, and leave the cursor where it is."""
        if self.terminal is not None and os.environ.get("TERM") != "dumb":
            # Save the cursor, erase to the end of the line, write without wrapping, and go back.
            self.terminal.write(f"\x1b7\x1b[K\x1b[?7l {text}\x1b[?7h\x1b8")
            self.terminal.flush()
