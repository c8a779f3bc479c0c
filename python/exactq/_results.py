"""The library's results. They are rendered in C++, and only held here."""

import html
import json
import os
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

from exactq import _native
from exactq._arguments import Path
from exactq._errors import BadInput

Verdict = Literal["proved", "tested", "refuted", "undecided"]


class Fields(dict[str, Any]):
    """An object of the JSON report. Its keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"no field {name}; there are: {', '.join(self)}")
        return self[name]


class Result:
    """Has the JSON report's fields as attributes, and the text report as its str()."""

    version: int
    command: str
    verdict: Verdict

    def __init__(self, report: _native.Report) -> None:
        vars(self).update(json.loads(report.json, object_hook=Fields))
        self._text, self._json = report.text, report.json
        self._html, self._junit = report.html, report.junit

    def to_json(self) -> str:
        """What the command's --json writes."""
        return self._json

    def to_html(self) -> str:
        """One self-contained page."""
        return self._html

    def to_junit(self) -> str:
        return self._junit

    def __str__(self) -> str:
        return self._text.rstrip("\n")

    def __repr__(self) -> str:
        return f"<exactq.{type(self).__name__}: {self.verdict}>"

    def __bool__(self) -> bool:
        """Whether the verdict is proved or tested, so that `assert result` can fail."""
        return self.verdict in ("proved", "tested")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and script from the notebook.
        return (
            f'<iframe title="exactq {self.command}: {self.verdict}" sandbox="allow-scripts" '
            'style="width: 100%; height: 40rem; border: 0; resize: vertical" '
            f'srcdoc="{html.escape(self._html)}"></iframe>'
        )


class Verification(Result):
    model: str
    scope: Fields
    notes: list[str]
    isas: list[str]
    regions: list[Fields]
    mismatches: list[Fields]
    findings: list[Fields]
    ties_solved: int
    table_entries: int
    elements: int
    oracle_elements: int
    oracle_share: float


class Audit(Result):
    model: str
    arithmetic: str | None
    max_ulp: int
    scope: Fields
    regions: list[Fields]
    findings: list[Fields]
    fix: Fields | None = None


class Check(Result):
    form: str
    model: str
    subject: str
    max_ulp: int
    scope: Fields
    regions: list[Fields]
    findings: list[Fields]
    notes: list[str]


class Rewriting(Result):
    model: str
    output: str | None
    target: str
    scope: Fields
    bound_scope: str
    fixed_inputs: list[str]
    float_nodes: list[str]
    regions: list[Fields]

    def __init__(self, report: _native.Report, serialized: bytes) -> None:
        super().__init__(report)
        self._serialized = serialized

    def to_bytes(self) -> bytes:
        """The new model, serialized, if it was not written to a file."""
        if self.output is not None:
            raise BadInput(f"the model was written to {self.output}")
        if not self._serialized:
            raise BadInput(f"there is no new model: {self}")
        return self._serialized


class Fuzzing(Result):
    seed: int
    engines: list[str]
    threads: int
    graphs: int
    seconds: float
    interrupted: bool
    mean_nodes: float
    mean_elements: float
    findings: list[Fields]
    reached: Fields
    # Of a campaign: the graphs covered, each range as its first and one past its last.
    ranges: Sequence[list[int]] = ()


AnyResult = TypeVar("AnyResult", bound=Result)


class ReportFiles:
    """The options json, html and junit. They are checked before the work, and written after it.

    The check covers the call's other outputs too. `others` may name files that it reads.
    """

    def __init__(
        self,
        json: Path | None,
        html: Path | None,
        junit: Path | None,
        *sources: bytes | str | None,
        inputs: _native.Inputs | None = None,
        others: Sequence[object] = (),
        output: Path | None = None,
        folder: Path | None = None,
        witnesses: Literal["", "numbered", "nested"] = "",
    ) -> None:
        self._paths = json, html, junit
        models = [source for source in sources if isinstance(source, str)]
        read = [each for each in others if isinstance(each, str | os.PathLike)]
        reports = json or "", html or "", junit or ""
        _native.check_paths(models, inputs, read, output or "", folder or "", witnesses, *reports)

    def write(self, result: AnyResult) -> AnyResult:
        texts = result.to_json(), result.to_html(), result.to_junit()
        for path, text in zip(self._paths, texts, strict=True):
            if path:
                _native.write_file(path, text)
        return result
