"""What a command is doing: one live line on a terminal, and a line for each step elsewhere."""

import sys
from typing import TYPE_CHECKING, Any, Self

from blockcite.cli._output import call_line, tell
from blockcite.runtime import Decision, Request, Result, ask_in_terminal
from blockcite.runtime.untrusted import escape

if TYPE_CHECKING:
    from rich.live import Live


class Progress:
    def __init__(self) -> None:
        self._live: Live | None = None
        self._calls = 0

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.live import Live
            from rich.spinner import Spinner

            self._spinner, console = Spinner("dots"), Console(stderr=True)
            self._live = Live(self._spinner, console=console, transient=True, redirect_stdout=False)
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live:
            self._live.stop()

    @property
    def hooks(self) -> dict[str, Any]:
        """For a task."""
        return {"on_result": self._show_call, "on_progress": self.show}

    def show(self, message: str) -> None:
        if not self._live:
            return tell(message)
        from rich.text import Text

        line = Text(escape(message.strip()), "dim", no_wrap=True)
        line.truncate(self._live.console.width - 3, overflow="ellipsis")
        return self._spinner.update(text=line)

    def _show_call(self, result: Result) -> None:
        self._calls += 1
        self.show(f"{self._calls}:{call_line(result)[1:]}" if self._live else call_line(result))

    async def approve(self, request: Request) -> Decision | None:
        """The line makes way for the question."""
        if self._live:
            self._live.stop()
        try:
            return await ask_in_terminal(request)
        finally:
            if self._live:
                self._live.start()
