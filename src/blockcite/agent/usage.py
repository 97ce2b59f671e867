"""The tokens that a model has spent."""

from dataclasses import dataclass

from blockcite.language import Phrase


@dataclass(frozen=True)
class Usage:
    total: int = 0
    input: int = 0
    """With the cached ones. Like `output`, it stays 0 where a server gives only the total."""
    cached: int = 0
    """Of the input, those that the server read from its cache."""
    output: int = 0
    """With the model's thinking."""
    is_estimate: bool = False
    """Whether a server counted nothing, so that four bytes were taken for a token."""

    @classmethod
    def counted(
        cls, *, input: int | None, cached: int | None, output: int | None, total: int | None = None
    ) -> "Usage":
        """From a server's counts, any of which it may leave out."""
        read, cached, written, total = (max(int(n or 0), 0) for n in (input, cached, output, total))
        # Some servers count thinking in the total alone.
        written = max(written, total - read) if read else written
        return cls(total=max(total, read + written), input=read, cached=cached, output=written)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            total=self.total + other.total,
            input=self.input + other.input,
            cached=self.cached + other.cached,
            output=self.output + other.output,
            is_estimate=self.is_estimate or other.is_estimate,
        )

    def __str__(self) -> str:
        total = f"{self.total:,}"
        if self.is_estimate:
            total = Phrase("about {total}", total=total)
        if not (self.input or self.output):
            return total
        return Phrase(
            "{total} ({input:,} input, of which {cached:,} cached; {output:,} output)",
            total=total,
            input=self.input,
            cached=self.cached,
            output=self.output,
        )
