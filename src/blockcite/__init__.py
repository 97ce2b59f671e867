"""A read-only research agent for EVM chains whose every number names its block."""

TYPE_CHECKING = False  # `typing` is not imported, to keep `--help` quick
if TYPE_CHECKING:
    from blockcite.api import Agent, source_tools

__all__ = ["Agent", "source_tools"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(name)
    from blockcite import api

    return getattr(api, name)
