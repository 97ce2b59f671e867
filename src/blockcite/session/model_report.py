"""The report that Python callers get from a model."""

from typing import Self

from blockcite.agent.conversation import ModelError
from blockcite.agent.loop import Run
from blockcite.agent.usage import Usage
from blockcite.report.render.notebook import NotebookReport
from blockcite.report.schema import Report
from blockcite.session.notices import warn


class ModelReport(NotebookReport):
    """What it adds is not saved with it, as no verifier could check it."""

    _usage: Usage = Usage()
    _model_error: ModelError | None = None

    @classmethod
    def delivered(cls, report: Report, run: Run) -> Self:
        """Also says on stderr what went wrong in `run`, if anything did."""
        if trouble := run.trouble():
            warn(*trouble)
        made = cls.of(report)
        made._usage, made._model_error = run.usage, run.model_error
        return made

    @property
    def usage(self) -> Usage:
        """The tokens spent: `total`, `input`, `cached` and `output`."""
        return self._usage

    @property
    def model_error(self) -> ModelError | None:
        """If the model failed: its server's `status` and `detail`, and the `advice`."""
        return self._model_error
