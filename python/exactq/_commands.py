"""The commands as functions. A keyword is the command's option of the same name."""

from collections.abc import Iterable
from typing import Literal

from exactq import _native
from exactq._arguments import Inputs, Model, Path, Shapes, inputs_of, source_of, words_of
from exactq._errors import BadInput
from exactq._results import Audit, Check, Fuzzing, ReportFiles, Rewriting, Verification
from exactq._runtimes import Runtime, RuntimeOptions, runtime_of

Target = Literal["exact", "qlinear"]


def verify(
    model: Model,
    *,
    inputs: Inputs | None = None,
    input_dir: Path | None = None,
    shapes: Shapes | None = None,
    seed: int = 0,
    strict: bool = False,
    isa: str | None = None,
    threads: int = 0,
    json: Path | None = None,
    html: Path | None = None,
    junit: Path | None = None,
) -> Verification:
    """Lowers a model, proves each region exact, and tests the kernels against the oracle.

    `inputs` maps names to arrays or files; those not given are seeded and random. With `strict`,
    a region that is not lowered leaves the verdict undecided.
    """
    source = source_of(model)
    files = ReportFiles(json, html, junit, source)
    given = inputs_of(inputs, input_dir, shapes, seed)
    return files.write(Verification(_native.verify(source, given, isa or "", strict, threads)))


def audit(
    model: Model,
    *,
    arithmetic: Path | None = None,
    max_ulp: int = 1,
    fix: Path | None = None,
    witness: Path | None = None,
    strict: bool = False,
    inputs: Inputs | None = None,
    input_dir: Path | None = None,
    shapes: Shapes | None = None,
    seed: int = 0,
    threads: int = 0,
    json: Path | None = None,
    html: Path | None = None,
    junit: Path | None = None,
) -> Audit:
    """Finds bias hazards and overflow, and bounds the error on a target, with no data.

    `arithmetic` is a target's name or a TOML file. The model with its bias hazards removed is
    written to `fix`, and each finding's input to the folder `witness`.
    """
    source = source_of(model)
    given = inputs_of(inputs, input_dir, shapes, seed)
    files = ReportFiles(
        json,
        html,
        junit,
        source,
        inputs=given,
        others=[arithmetic],
        output=fix,
        folder=witness,
        witnesses="numbered",
    )
    report = _native.audit(source, given, arithmetic, max_ulp, fix, witness, strict, threads)
    return files.write(Audit(report))


def check(
    model: Model,
    lowered: Model | None = None,
    *,
    runtime: Runtime | None = None,
    runtime_options: RuntimeOptions | None = None,
    python: Path | None = None,
    timeout: float = 60,
    dump: Path | None = None,
    max_ulp: int = 1,
    witness: Path | None = None,
    inputs: Inputs | None = None,
    input_dir: Path | None = None,
    shapes: Shapes | None = None,
    seed: int = 0,
    threads: int = 0,
    json: Path | None = None,
    html: Path | None = None,
    junit: Path | None = None,
) -> Check:
    """Judges another's lowering, runtime or dump of a model, region by region.

    `runtime` is a name, an adapter, or a function `runtime(model: bytes, feeds) -> outputs`. A
    function that raises NotImplementedError leaves the region undecided, and most other exceptions
    are findings.
    """
    other = runtime_of(runtime, runtime_options, python, timeout, max_ulp)
    if callable(lowered) or sum(each is not None for each in (lowered, runtime, dump)) != 1:
        raise BadInput("check judges one of: a lowered model, runtime=..., dump=...")
    sources = [source_of(each) for each in (model, lowered) if each is not None]
    given = inputs_of(inputs, input_dir, shapes, seed)
    files = ReportFiles(
        json,
        html,
        junit,
        *sources,
        inputs=given,
        others=[dump, runtime],
        folder=witness,
        witnesses="numbered" if lowered is None else "nested",
    )
    rest = given, max_ulp, witness, threads
    if lowered is not None:
        report = _native.check_pair(sources[0], sources[1], *rest)
    elif dump is not None:
        report = _native.check_dump(sources[0], dump, *rest)
    else:
        report = _native.check_runtime(sources[0], other, *rest)
    return files.write(Check(report))


def rewrite(
    model: Model,
    output: Path | None = None,
    *,
    target: Target = "qlinear",
    only: str | Iterable[str] = (),
    skip: str | Iterable[str] = (),
    strict: bool = False,
    inputs: Inputs | None = None,
    input_dir: Path | None = None,
    shapes: Shapes | None = None,
    threads: int = 0,
    json: Path | None = None,
    html: Path | None = None,
    junit: Path | None = None,
) -> Rewriting:
    """Makes an integer ONNX model, with a proved bound for each region.

    It is written to `output`; without that, the result's to_bytes() gives it.
    """
    source = source_of(model)
    files = ReportFiles(json, html, junit, source, output=output)
    given = inputs_of(inputs, input_dir, shapes, seed=0)
    rules = words_of(only), words_of(skip)
    done = _native.rewrite(source, output, target, *rules, given, strict, threads)
    return files.write(Rewriting(*done))


def fuzz(
    model: Model | None = None,
    *,
    seconds: float | None = None,
    graphs: int | None = None,
    seed: int = 0,
    first: int = 0,
    out: Path = "findings",
    save_all: bool = False,
    known: Path | None = None,
    isa: str | None = None,
    prove_one_in: int = 16,
    export: Target | None = None,
    runtime: Runtime | None = None,
    runtime_options: RuntimeOptions | None = None,
    python: Path | None = None,
    timeout: float = 10,
    max_ulp: int = 1,
    inputs: Inputs | None = None,
    input_dir: Path | None = None,
    shapes: Shapes | None = None,
    threads: int | None = None,
    json: Path | None = None,
    html: Path | None = None,
    junit: Path | None = None,
) -> Fuzzing:
    """Compares the kernels, an export or another runtime with the oracle, on generated graphs.

    With a model, each graph is that model on other inputs. It runs for 10 seconds unless `seconds`
    or `graphs` is given. Findings are written to `out` as they are made. A function as the runtime
    is called from one thread, unless `threads` is given.
    """
    source = None if model is None else source_of(model)
    files = ReportFiles(json, html, junit, source, others=[known, runtime], folder=out)
    other = runtime_of(runtime, runtime_options, python, timeout, max_ulp)
    report = _native.fuzz(
        source,
        inputs_of(inputs, input_dir, shapes, seed=0),
        _native.Graphs(seed, first, graphs, seconds, out, save_all, known),
        _native.Judge(isa or "", prove_one_in, export or "", other, max_ulp),
        int(callable(runtime)) if threads is None else threads,
    )
    return files.write(Fuzzing(report))
