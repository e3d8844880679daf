// What Python and the browser send each other. Only the type checker reads this file.
// In a `Sentence`, names stand between backticks.

export type Sentence = string;

/** The part of anywidget's model that we use. */
export interface Model<Traits> {
  get<Name extends keyof Traits>(name: Name): Traits[Name];
  set<Name extends keyof Traits>(name: Name, value: Traits[Name]): void;
  save_changes(): void;
  on(event: `change:${keyof Traits & string}`, listener: () => void): void;
  send(request: Request): void;
}

/** The results that name the position that they are for. */
export interface Results {
  _picture: Picture;
  _verdict: Verdict;
  _node: NodeFacts;
  _step_values: Explored;
  _node_values: Explored & { name: string };
  _causes: Causes;
}

/** A result is `{}` until Python has one. */
type Pending<Result> = Result | { [Key in keyof Result]?: undefined };
type PendingResults = { [Name in keyof Results]: Pending<Results[Name]> };

export interface StepperTraits extends PendingResults {
  position: number;
  selection: string | null;
  _header: Header;
  _sweep: SweepUnderWay | SweepDone;
  _hits: Pending<Hits>;
  _adapter: string;
  _notice: string;
  _error: Sentence;
}

export type Request =
  | { do: "go"; place: Destination }
  | { do: "next finding" }
  | { do: "colour"; by: string }
  | { do: "switch"; side: string }
  | { do: "search"; query: string }
  | { do: "causes" }
  | { do: "explore"; of: ExploredTrait; pair: string; slice?: number[] }
  | { do: "edit"; position: number; inputs: Record<string, string> }
  | { do: "reset" }
  | { do: "export"; what: Export };

export type Export = "svg" | "onnx" | "repro";

// The whole trace

export interface Header {
  title: string;
  facts: string[];
  providers: Swatch[];
  sides: string[];
  side: string;
  colourings: string[];
  compares: boolean;
  steps: number;
  rows: { pass: string; kind: string }[];
  /** For each step, an index into `rows`. */
  row_of: number[];
  refusals: Refusal[];
  refused: number;
  notes: Sentence[];
  failure: Sentence | null;
  /** The CSS class of the still picture that is saved with the notebook. */
  still: string;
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
  seeking?: boolean;
  failed?: boolean;
}

export interface SweepDone {
  done: true;
  badges: string;
  conclusion: string;
  is_open: boolean;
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
  count: number;
  nodes: string[];
  cause: string;
  why: Sentence;
}

export interface Hits {
  query: string;
  total: number;
  hits: Hit[];
}

export interface Hit {
  node: string;
  label: string;
  remark: Sentence;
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
  place: Place;
  colouring: string;
  caption: Sentence;
  crumbs: Link[];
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

export interface Verdict extends TwoByTwo {
  position: number;
  status: Status;
  finding: boolean;
  headline: Sentence;
  details: Sentence[];
  parting: [tensor: string, node: string][];
  inputs: EditableInput[];
  edited?: Edited;
}

export interface Edited extends TwoByTwo {
  status: Status;
  why: Sentence;
  texts: Record<string, string>;
}

export interface EditableInput {
  name: string;
  label: string;
  type: string;
  text: string;
}

export interface TwoByTwo {
  tables: TensorTable[];
  columns: Column[];
  /** Says on which back ends the step shows. */
  rows: string;
}

export type Column = [key: string, label: string];

export interface TensorTable {
  name: string;
  type: string;
  indices: string[];
  inputs: { name: string; values: Spellings[] }[];
  /** By row and column, as in "before cpu". `type` is empty unless it differs from the tensor's. */
  cells: Partial<Record<string, { values: MarkedValue[]; type: string }>>;
}

/** One element's shortest digits, exact digits and bits. */
export interface Spellings {
  text: string;
  exact: string;
  bits: string;
}

export type Digits = keyof Spellings;

export interface MarkedValue extends Spellings {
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
  absent: boolean;
  attributes: [name: string, value: string, isDefault: boolean][];
  tensors: NodeTensor[];
  steps: number[];
  touched: number;
  next_touch: number | null;
  bodies: Link[];
  errors: Sentence[];
  /** These two follow once the node has run. */
  remarks?: Sentence[];
  sources?: [label: string, text: string][];
}

export interface NodeTensor {
  role: "in" | "out";
  name: string;
  type: string;
  remark: string;
  /** The node at its other end. */
  node: string | false | null;
}

// The explorer of one tensor, or of two that should be equal

export type ExploredTrait = "_step_values" | "_node_values";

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

export interface Matrix {
  types: string[];
  /** By source, middle and target type, the last varying fastest. */
  chains: [proved: boolean, why: string][];
  releases: Release[];
}

export interface Release {
  label: string;
  fused: boolean[];
  unsafe: number;
  missed: number;
}
