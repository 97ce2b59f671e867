"""The report that Python callers get, which can show itself."""

from typing import Any, Self

from blockcite.report.render.html import report_fragment
from blockcite.report.render.table import report_rows
from blockcite.report.render.text import report_text
from blockcite.report.schema import Report


class NotebookReport(Report):
    @classmethod
    def of(cls, report: Report) -> Self:
        return cls.model_construct(**dict(report))

    def rows(self) -> list[dict[str, Any]]:
        """The evidence, as `pandas.DataFrame` takes it."""
        return report_rows(self)

    def _repr_html_(self) -> str:
        return report_fragment(self)

    def __str__(self) -> str:
        return report_text(self)
