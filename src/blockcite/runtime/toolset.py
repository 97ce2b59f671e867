"""A toolset: tools that a model is shown together, and what calls for them."""

from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class Toolset:
    name: str
    cues: str | None = None
    """A regular expression for the questions that need it. With none, every question does."""
    _: KW_ONLY
    rank: int = 0
    """When not all that are needed fit, the lowest is shown first."""
    is_fallback: bool = False
    """Whether it is shown for a question that matches no cue."""
    opt_in: bool = False
    """Whether a role that lists no tools lacks it, until the settings name it."""
    needs_folders: bool = False
    """Whether a role that lists no tools has it only if it has folders."""


CORE = Toolset("core")
"""Shown at every step."""
