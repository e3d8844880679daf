// What Python and the browser send each other. Only the type checker reads this file.
// In a `Sentence`, names stand between backticks.

import type { Request as HostRequest } from "../../backends/web/page/protocol.js";

export type Sentence = string;

/** The part of anywidget's model that we use. */
export interface Model<Traits> {
  get<Name extends keyof Traits>(name: Name): Traits[Name];
  set<Name extends keyof Traits>(name: Name, value: Traits[Name]): void;
  save_changes(): void;
  on(event: `change:${keyof Traits & string}` | "comm_live_update", listener: () => void): void;
  on(event: "msg:custom", listener: (message: ToTab, buffers: DataView[]) => void): void;
  send(request: Request & { after: Partial<Traits> }): void;
  send(message: FromTab & Here & { do: "tab" }, callbacks: undefined, buffers: ArrayBuffer[]): void;
  widget_manager?: JupyterLabManager;
}

/** The part of JupyterLab's that we use. Other hosts have none of it. */
interface JupyterLabManager {
  context?: { model: { cells?: Iterable<{ outputs?: Outputs }> } };
  kernel?: { status: string; isDisposed: boolean; statusChanged: Signal; disposed: Signal } | null;
}

interface Outputs {
  length: number;
  get(index: number): { data: Record<string, unknown> };
  set(index: number, output: object): void;
}

interface Signal {
  connect(listener: () => void): void;
  disconnect(listener: () => void): void;
}

/** Empty until the widget is displayed. `key` is the CSS class by which the output is found. */
export interface StillOutput {
  key?: string;
  data?: Record<string, string>;
}

/** The results that name the position that they are for. */
export interface Results {
  _picture: Picture;
  _counts: Counts;
  _verdict: Verdict;
  _edited: Edited;
  _node: NodeFacts;
  _table: NodeTable;
  _plot: ErrorPlot;
  _hits: Hits;
  _step_values: Explored;
  _edited_values: Explored & { texts: Record<string, string> };
  _node_values: Explored & { name: string };
  _causes: Causes;
  /** The samples that show the current finding. */
  _showing: { position: number; samples: number[] };
}

/** A result is `{}` until Python has one. */
type Pending<Result> = Result | { [Key in keyof Result]?: undefined };
type PendingResults = { [Name in keyof Results]: Pending<Results[Name]> };

export interface StepperTraits extends PendingResults {
  position: number;
  selection: string | null;
  sample: number;
  /** The inputs that the results are from. Python withdraws those before it names others. */
  _sample: Pending<{ index: number; label: Sentence }>;
  /** `null` while the table is closed. */
  _table_query: Partial<TableQuery> | null;
  _sides: { all: string[]; shown: string };
  _colourings: string[];
  _header: Header;
  /** By position, the pictures of the steps beside the current one. */
  _ahead: Partial<Record<number, Picture>>;
  _sweep: SweepUnderWay | SweepDone;
  _rankings: { tables?: RankingTable[] };
  _adapter: string;
  _notice: Sentence;
  _failures: Partial<Record<Job, Sentence>>;
  _exports: { text: Sentence; state: "pending" | "written" | "failed" }[];
  _still: StillOutput;
  /** Of a run in a tab: what it is doing, or else why the last one gave nothing. */
  _tab: Pending<{ is_running: boolean; text: Sentence }>;
}

interface Here {
  tab: string;
  page: string;
}

/** Each request to a tab has a number. A piece of a file or of a reply is the message's buffer. */
export type ToTab = { page: string } & (
  { tab: "ask"; number: number; request: HostRequest } | { tab: "piece"; number: number } | { tab: "stop" }
);

export type FromTab =
  | { what: "hello" | "gone" }
  | { what: "read"; number: number; id: string; start: number }
  | { what: "answer"; number: number; size: number };

/** Of the kinds of job in jobs.py, those that a panel waits for. */
export type Job = "sweep" | "verdict" | "node" | "table" | "errors" | "causes" | "ranking";

export type Request =
  | { do: "go"; place: Destination }
  | { do: "reveal"; node: string }
  | { do: "next finding" }
  | { do: "sample of the finding" }
  | { do: "colour"; by: string }
  | { do: "switch"; side: string }
  | { do: "search"; query: string; most: number }
  | { do: "causes" }
  | { do: "explore"; of: ExploredTrait; pair: string; slice?: number[] }
  | { do: "edit"; position: number; inputs: Record<string, string> }
  | { do: "reset" }
  /** Without an index, the graph that the session runs. */
  | { do: "cause"; index: number | null }
  | { do: "export cause"; index: number }
  | ({ do: "run in tab"; kind: string; release: string } & Here)
  | { do: "cancel in tab" }
  | { do: "export"; what: Export };

export type Export = "svg" | "onnx" | "repro";

// Precision

export interface RankingTable {
  /** Of the step that it belongs to; `null` if it holds for all. */
  position: number | null;
  title: string;
  note: Sentence;
  columns: string[];
  rows: RankedRow[];
  remarks: Sentence[];
}

export interface RankedRow {
  name: string;
  /** In the converted model, and in the original. */
  node: string | null;
  original: string | null;
  cells: string[];
  why: Sentence;
  spread: Spread | null;
  channel_columns: string[];
  channels: string[][];
}

export interface Spread {
  caption: Sentence;
  /** Of the original, and of the converted model. */
  counts: number[][];
  low: string;
  high: string;
  /** Where the narrow type's range begins and ends, from 0 to 1. */
  band: [number, number] | null;
  range: string;
}

export interface Fix {
  tone: "same" | "changed" | "not-run";
  title: string;
  text: Sentence;
  remarks: Sentence[];
  /** By position. */
  points: Sentence[];
  curve: Curve | null;
  list: { heading: string; why: Sentence; code: string } | null;
}

export interface Curve {
  points: { x: number; y: number; text: Sentence }[];
  ticks: [height: number, label: string][];
  target: number;
  ends: [string, string];
  axis: string;
}

// The whole trace

export interface Header {
  in_tab: { kinds: string[]; kind: string; release: string };
  title: string;
  /** All the samples in words. */
  inputs: Sentence;
  samples: number;
  compares: boolean;
  /** Whether `_rankings` will come. */
  ranks: boolean;
  fix: Fix | null;
  /** Until that ends, there are no steps. */
  is_tracing: boolean;
  steps: number;
  rows: { pass: string; kind: string }[];
  /** For each step, an index into `rows`. */
  row_of: number[];
  refusals: Refusal[];
  refused: number;
  notes: Sentence[];
  failure: Sentence;
  /** What an all-clear does not cover. */
  caveat: Sentence;
  diagnosis: Diagnosis | null;
}

export interface Diagnosis {
  tone: "same" | "rounding" | "changed" | "not-run";
  conclusion: Sentence;
  runtime: string;
  symptom: Sentence;
  causes: { title: Sentence; why: Sentence; advice: Sentence }[];
  cure: { heading: string; code: string } | null;
  remarks: Sentence[];
}

export interface Counts {
  position: number;
  facts: string[];
  providers: Swatch[];
}

export interface Swatch {
  label: string;
  style: { background?: string; border?: string };
}

export interface Refusal {
  text: Sentence;
  gate: string;
  count: number;
  index: number;
}

export interface SweepUnderWay {
  done?: undefined;
  /** One character for each step that has been checked. */
  badges?: string;
  checked?: number;
  /** The one that is being checked. */
  sample?: number;
  seeking?: boolean;
}

export interface SweepDone {
  done: true;
  badges: string;
  conclusion: string;
  is_open: boolean;
  left_out: Sentence[];
  first_left_out: { position?: number; node?: string } | null;
  /** What became of the model's outputs. */
  outputs: Sentence;
  /** How many steps are risks. */
  risks: number;
  findings: Finding[];
  notes: Sentence[];
  leads?: [node: string, role: string][];
}

/** A check finds a `position`, and a comparison a `node`. */
export interface Finding {
  text: Sentence;
  count: number;
  position?: number;
  node?: string | null;
  next_step?: Sentence;
}

export interface Causes {
  position: number;
  note: string;
  rows: Cause[];
}

export interface Cause {
  copies: number;
  bytes: string;
  nodes: string[];
  cause: string;
  why: Sentence;
}

export interface Hits {
  position: number;
  query: string;
  total: number;
  hits: Hit[];
}

export interface Hit {
  node: string;
  label: string;
  remark: Sentence;
}

// The table of nodes, and the plot of their errors

export type TableFilter = "operator" | "provider" | "size" | "error";

/** An empty filter lets every node pass. */
export interface TableQuery extends Record<TableFilter, string> {
  sort: string;
  descending: boolean;
  words: string;
  rows: number;
}

export interface NodeTable {
  position: number;
  query: TableQuery;
  is_measuring: boolean;
  /** Of the comparison, if the query rests on one. */
  conclusion: Sentence;
  columns: string[];
  /** So many nodes pass the filters, `of` all. */
  total: number;
  of: number;
  rows: TableRow[];
  filters: Record<TableFilter, string[]>;
}

export interface TableRow {
  node: string;
  fault: boolean;
  cells: string[];
}

export interface ErrorPlot {
  position: number;
  conclusion: Sentence;
  first_finding: Sentence;
  axis: string;
  ticks: [height: number, label: string][];
  /** Own error, then accumulated error. */
  series: { label: string; points: PlotPoint[] }[];
  leads: [node: string, role: string][];
}

/** Both coordinates run from 0 to 1, and `y` upwards. */
export interface PlotPoint {
  x: number;
  y: number;
  node: string;
  text: string;
  fault: boolean;
}

// The picture

export type Mode = "step" | "overview" | "around" | "refusal" | "inside";

export interface Place {
  mode: Mode;
  /** The function calls that were entered. */
  calls: string[];
  scope: string;
  /** The key of a group. */
  focus: string;
  /** The keys of groups. With `null`, Python chooses. */
  expanded: string[] | null;
  /** The centre of a neighbourhood. */
  node: string;
  hops: number;
  opened: string[];
  refusal: number;
}

/** Python fills in what is left out. */
export type Destination = Partial<Place>;

export interface Picture {
  position: number;
  /** For each panel, the position of the model that it shows. */
  shows: number[];
  place: Place;
  colouring: string;
  has_plot: boolean;
  caption: Sentence;
  crumbs: Link[];
  /** None, if it cannot be drawn. */
  panels: Panel[];
  legend: Swatch[];
  text: TextDiff | null;
}

export interface Link {
  label: string;
  place: Destination;
}

export type BoxKind = "node" | "group" | "tensor" | "more";

export interface Panel {
  title: string;
  /** Its `data-box` and `data-frame` attributes are indices into `boxes` and `frames`. */
  svg: string;
  boxes: [kind: BoxKind, name: string][];
  /** The indices of the boxes that the step changes. */
  marked: number[];
  /** The key of each frame's group, or `null` for a frame that cannot be collapsed. */
  frames: (string | null)[];
}

export interface TextDiff {
  lines: string[];
  source: RuleSource | null;
  provenance: string;
}

export interface RuleSource {
  file: string;
  line: number;
  lines: [number: number, text: string][];
}

// One step

export type Status = "same" | "rounding" | "changed" | "broken" | "not-run";
/** "aside" is for what holds on the sample shown, and not of the step. */
export type Tone = Status | "plain" | "aside";

export interface Verdict extends TwoByTwo {
  position: number;
  status: Status;
  finding: boolean;
  tone: Tone;
  title: string;
  headline: Sentence;
  remarks: { tone: Tone; title: string; text: Sentence }[];
  details: Sentence[];
  parting: [tensor: string, node: string][];
  inputs: EditableInput[];
}

/** It has `problems`, by input, or else a `result`. */
export interface Edited {
  position: number;
  texts: Record<string, string>;
  problems: Partial<Record<string, Sentence>>;
  result?: TwoByTwo & { tone: Tone; title: string; why: Sentence };
}

export interface EditableInput {
  name: string;
  label: string;
  type: string;
  text: string;
}

export interface TwoByTwo {
  tables: TensorTable[];
  /** How many leave the region. */
  tensors: number;
  /** Whether the tables leave out a tensor or an element. */
  has_more: boolean;
  columns: Column[];
  /** Says on which back ends the step shows. */
  rows: string;
}

export type Column = [key: string, label: string];

export interface TensorTable {
  name: string;
  type: string;
  /** None, if the cells differ in shape. */
  indices: string[];
  inputs: { name: string; values: Spellings[] }[];
  /** By row and column, as in "before cpu". Either the tensor has a `type`, or each cell its own. */
  cells: Partial<Record<string, Cell>>;
}

export interface Cell {
  values: MarkedValue[];
  type: string;
  /** Than numpy's before the step. */
  has_other_type: boolean;
  more: boolean;
}

/** One element's shortest digits, exact digits and bits. */
export interface Spellings {
  text: string;
  exact: string;
  bits: string;
}

export type Digits = keyof Spellings;

export interface MarkedValue extends Spellings {
  index: string;
  /** How it differs from the value before the step. */
  step: "" | "rounding" | "changed";
  /** How it differs from numpy's. */
  kernel: "" | "rounding" | "changed";
}

// One node

export interface NodeFacts {
  position: number;
  name: string;
  label: string;
  op: string;
  place: Sentence;
  /** Its name in the file, if that is not `name`. */
  in_file: string;
  /** Says which step all this is from, if the one shown changes the node or does not have it. */
  origin: Sentence;
  attributes: [name: string, value: string, isDefault: boolean][];
  tensors: NodeTensor[];
  steps: number[];
  next_touch: number | null;
  bodies: Link[];
  /** Those of a comparison that name it, and that `errors` would not show. */
  findings: Sentence[];
  errors: Sentence[];
  /** These two follow once the node has run. */
  remarks?: Sentence[];
  sources?: [label: string, text: string][];
}

export interface NodeTensor {
  role: string;
  name: string;
  type: string;
  remark: string;
  /** The node at its other end. */
  node: string | null;
}

// The explorer of one tensor, or of two that should be equal

export type ExploredTrait = "_step_values" | "_edited_values" | "_node_values";

export interface Explored {
  position: number;
  pairs: string[];
  pair: string;
  summary: Summary | null;
}

export interface Summary {
  labels: string[];
  types: string[];
  size?: number;
  differing?: number | null;
  tables?: SmallTensor[];
  statistics?: Record<string, string>[];
  histogram?: Histogram | null;
  heat?: Heat;
  worst?: { index: string; values: Spellings[]; by: string }[];
}

export interface SmallTensor {
  rows: { index: string; cells: (Spellings & { differs: boolean })[] }[];
}

export interface Histogram {
  low: string;
  high: string;
  /** By tensor, then by bin. */
  counts: number[][];
}

export interface Heat {
  of: string;
  largest: string;
  /** From 0 to 99, or -1 for NaN and infinity. */
  shades: number[][];
  /** An index for each axis but the last two, whose sizes are `outer`. */
  slice: number[];
  outer: number[];
  shape: number[];
  /** How many rows and columns one shade covers. */
  steps: number[];
}

// The matrix of Cast chains

export interface MatrixTraits {
  _matrix: Matrix;
  _choice: MatrixChoice;
  _still: StillOutput;
}

/** Indices into the matrix's lists. */
export interface MatrixChoice {
  release: number;
  source: number;
  chain: number | null;
}

export interface Matrix {
  types: string[];
  /** By source, middle and target type, the last varying fastest. */
  chains: Sentence[];
  releases: Release[];
  kinds: Record<string, { sign: string; fill: string; meaning: string }>;
}

export interface Release {
  label: string;
  /** For each chain, a key of the matrix's `kinds`. */
  kinds: string[];
  tally: string;
}
