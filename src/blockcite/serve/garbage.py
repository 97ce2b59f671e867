"""A server's own pace of collecting garbage."""

import gc


def collect_often() -> None:
    """A command seldom does, as it soon ends. In a server, what ended pins read would pile up."""
    gc.set_threshold(2000, 5, 5)
