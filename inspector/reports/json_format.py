"""The shape of each command's JSON, less the key `format`. A released key is never dropped or given another type."""

from collections.abc import Sequence
from typing import Final, Literal, NotRequired, TypedDict

from inspector.checking.without_running import UnprovedKind
from inspector.diagnosing.causes import CauseKind
from inspector.findings import FindingKind
from inspector.graph.nodes import PlacementCause
from inspector.placement.providers import Memory
from inspector.precision import causes
from inspector.statuses import ColumnStatus, NodeStatus, SessionStatus, StepStatus

JSON_FORMAT: Final = 1

ErrorJson = float | Literal["inf"] | None  # JSON has no infinity
FigureJson = float | Literal["inf", "-inf"]

# `pass` is a keyword, so these cannot be written as classes.
RefusalJson = TypedDict("RefusalJson", {"pass": str, "nodes": Sequence[str], "gate": str, "why": str})
_StepNamed = TypedDict("_StepNamed", {"index": int, "pass": str, "why": str, "removed": Sequence[str]})


class FindingJson(TypedDict):
    kind: FindingKind
    steps: Sequence[int]
    nodes: Sequence[str]
    column: str | None
    why: str
    next_step: str
    sample: int
    samples_showing: Sequence[int]


class StepJson(_StepNamed):
    provenance: str
    added: Sequence[str]


class CheckedStepJson(StepJson):
    status: StepStatus
    webgpu: ColumnStatus
    ort: dict[str, ColumnStatus]
    columns: dict[str, ColumnStatus]
    proved: bool
    witness: str | None
    verdict: str
    sample: int
    culprits: list[str]


class OutputsJson(TypedDict):
    status: StepStatus
    why: str


class TraceJson(TypedDict):
    model: str
    passes: list[str]
    notes: list[str]
    refusals: list[RefusalJson]


class StepsJson(TraceJson):
    steps: list[StepJson]


class BrowserJson(TypedDict):
    runtime: str
    browser: str
    adapter: str | None
    features: Sequence[str]


class ResultJson(TypedDict):
    browsers: list[BrowserJson]
    inputs: str
    samples: int
    complete: bool
    left_out: Sequence[str]
    exit_status: int


class CheckJson(TraceJson, ResultJson):
    adapter: str | None
    reference_operators: list[str]
    steps: list[CheckedStepJson]
    findings: list[int]
    finding_details: list[FindingJson]
    outputs: OutputsJson | None


class OutcomeJson(TypedDict):
    status: ColumnStatus
    why: str


class ComparedNodeJson(TypedDict):
    name: str
    op: str
    status: NodeStatus
    why: str
    own: ErrorJson
    accumulated: ErrorJson
    incoming: ErrorJson
    from_float32: ErrorJson
    cpu_kernel: str | None
    webgpu_kernel: str | None
    ort: dict[str, OutcomeJson]
    columns: dict[str, OutcomeJson]


class CompareJson(ResultJson):
    model: str
    adapter: str | None
    note: str
    findings: list[str]
    finding_details: list[FindingJson]
    faults: list[str]
    ort_faults: list[str]
    amplifiers: list[str]
    first_non_finite: str | None
    outputs: OutputsJson | None
    float32_outputs: OutputsJson | None
    nodes: list[ComparedNodeJson]


class DiagnosedCauseJson(TypedDict):
    kind: CauseKind
    nodes: Sequence[str]
    optimizer: str | None
    why: str
    workaround: str | None
    sample: int


class DiagnoseJson(ResultJson):
    model: str
    runtime: str
    version: str | None
    status: SessionStatus
    why: str
    causes: list[DiagnosedCauseJson]
    cure: str | None
    amplifier: str | None
    shaders: int | None
    ruled_out: list[str]
    notes: list[str]
    broke_in: NotRequired[str | None]
    fixed_in: NotRequired[str | None]


class ClosenessJson(TypedDict):
    name: str
    cosine: float
    sqnr: FigureJson
    largest: FigureJson
    destroyed: bool
    sample: int


class MeasuresJson(TypedDict):
    sqnr: FigureJson
    cosine: float
    largest: FigureJson
    saturated: float | None


class CulpritJson(TypedDict):
    name: str
    op: str
    converted: list[str]
    harm: FigureJson
    cause: causes.CauseKind
    why: str
    measures: MeasuresJson | None
    axis: int | None
    channels: dict[str, MeasuresJson]


class ReferenceJson(ResultJson):
    model: str
    runtime: str | None
    min_cosine: float | None
    findings: list[str]
    finding_details: list[FindingJson]
    ranking: list[str]
    culprits: list[CulpritJson]
    first_departure: str | None
    tensors: list[ClosenessJson]


class PointJson(TypedDict):
    cosine: float
    bytes: int


class ConverterJson(TypedDict):
    works: bool | None
    why: str
    code: str | None


class FixJson(StepsJson, ResultJson):
    runtime: str | None
    min_cosine: float
    reached: bool
    cosine: float
    why: str
    tensors: list[ClosenessJson]
    restored: list[str]
    curve: list[PointJson]
    original_bytes: int
    narrow_products: int
    products: int
    runs: int
    node_block_list: list[str] | None
    nodes_to_exclude: list[str] | None
    converter: ConverterJson | None


class PlacedNodeJson(TypedDict):
    name: str
    op: str
    provider: str | None
    cause: PlacementCause
    why: str


class CopyJson(TypedDict):
    tensor: str
    to: Memory
    bytes: int | None


class CauseJson(TypedDict):
    cause: PlacementCause
    why: str
    nodes: list[str]
    copies: int
    bytes: int


class PlaceJson(TypedDict):
    model: str
    note: str
    inputs: str
    nodes: list[PlacedNodeJson]
    copies: list[CopyJson]
    causes: list[CauseJson]


class UnprovedJson(_StepNamed):
    kind: UnprovedKind
    doubt: str
    witness: str | None


class ScannedFileJson(TypedDict):
    path: str
    error: str | None
    steps: int
    unproved: Sequence[UnprovedJson]


class ScanJson(TypedDict):
    passes: list[str]
    providers: Sequence[str]
    notes: list[str]
    files: list[ScannedFileJson]


class DoctorJson(TypedDict):
    versions: dict[str, str]
    adapter: str | None
    backend: str | None
    browsers: list[BrowserJson]
    checks: dict[str, bool]
    failures: dict[str, str]
    notes: list[str]


CommandJson = (
    StepsJson | CheckJson | CompareJson | ReferenceJson | FixJson | DiagnoseJson | PlaceJson | ScanJson | DoctorJson
)
