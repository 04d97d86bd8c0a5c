// The page's data, as data.py and page.py write it.

/** A frame is an index into `PageData.frames`. */
type Frame = number;
type WeightKind = "self" | "total";
/** A single run has a mean but no interval. */
type Estimate = [mean: number, low?: number, high?: number];

interface PageData {
  axes: string[];
  cases: Omit<Case, "index" | "title">[];
  /** The index of the case that is selected when the page opens. */
  first: number;
  /** The time comes first. */
  measures: Measure[];
  confidence: string;
  plots: Axis[];
  comparison: Comparison[];
  tested: TestedPair[];
  frames: Record<Frame, [name: string, module: string]>;
  /** Each is the JSON of a listing's lines, as pairs of a number and a text or null. */
  texts: string[];
}

/** The page adds `index` and `title` when it loads. */
interface Case {
  index: number;
  title: string;
  label: string;
  params: string[];
  badges: [status: string, text: string][];
  cut: boolean;
  cpuTime: number | null;
  profiler: string;
  program: string;
  note: string;
  warning: string;
  profilerMetrics: [name: string, mean: number][];
  ledger: Ledger | null;
  scaling: { workers: number; speedup: number; efficiency: number; limit: string } | null;
  profile: Profile | null;
  /** The same stacks under other weights, such as the bytes allocated. */
  otherKinds: Profile[];
}

interface Profile {
  status: string;
  runs: number;
  /** The name of the run that the threads and ranks come from. */
  typical: string;
  unit: string;
  /** What the weights mean, such as "CPU time". */
  weight: string;
  total: number;
  limits: string;
  /** Each stack starts with the first `shared` frames of the one before it. */
  stacks: [shared: number, further: Frame[], weight: number][];
  functions: [frame: Frame, self: number, total: number][];
  /** The count of functions that were left out to keep the page small. */
  unlisted: number;
  lines: { frame: Frame; file: string; line: number; self: number; text: string | null }[];
  threads: { name: string; running: number; runnable: number; waiting: number }[];
  ranks: { rank: number; host: string; own: number; mpi: number; spinning: number; frame: Frame | null }[];
  imbalance: string;
  parallel: string;
  functionMetrics: { names: string[]; rows: { frame: Frame; values: (number | null)[] }[] };
  /** The JSON of the typical run's `TimelineData`, or empty if that has no time and only one thread. */
  timeline: string;
  timelineLimits: string;
  source: Record<Frame, Source | undefined>;
  /** The page adds this to a profile that it has restricted. */
  part?: { name: string; samples: Sample[] };
}

/** The keys of `parts` are those of SHARES in ledger.js. The page adds `calls` for a part of a run. */
interface Ledger {
  title: string;
  unit: string;
  parts: Record<string, number>;
  calls?: [call: string, weight: number][];
}

interface TimelineData {
  slots: number;
  /** It is 0 if the run has no time. */
  slotSeconds: number;
  threads: [rank: number | null, name: string][];
  /** Each is the regions that were open together. */
  paths: string[][];
  /** The times are seconds, a start and an end in turn. */
  intervals: [region: string, rank: number | null, times: number[]][];
  files: string[];
  places: [frame: Frame, file: number, line: number][];
  doings: [activity: string, state: string, mpiCall: string][];
  /** Each stack starts with the first `shared` places of the one before it. */
  stacks: [doing: number, shared: number, ...places: number[]][];
  weights: number[];
  /** The samples are the indices of a stack and of a weight in turn. */
  cells: [thread: number, path: number, slot: number, ...samples: number[]][];
}

interface Source {
  listings: Listing[];
  /** Stretches of instructions that follow one another. */
  instructions: [address: string, text: string, self: number, line: number][][];
}

interface Listing {
  file: string;
  note: string;
  /** An index into `PageData.texts`. */
  text: number;
  weights: [line: number, self: number, total: number][];
}

interface Measure {
  name: string;
  unit: string;
  /** There is one value for each case. */
  values: (Estimate | null)[];
}

interface Axis {
  name: string;
  values: string[];
  /** The values as x coordinates, if all of them are numbers. */
  places: number[] | null;
  /** The count of threads or ranks that each value stands for. */
  counts: number[] | null;
  /** The work grows with the workers. */
  weak: boolean;
  lines: { label: string; cases: (number | null)[]; speedup: (number | null)[]; efficiency: (number | null)[] }[];
}

interface Comparison {
  case: number;
  baseline: number | null;
  change: number | null;
  low: number | null;
  high: number | null;
  verdict: string;
  /** The change is beyond the noise. */
  real: boolean;
  remark: string;
  unit: string;
  weight: string;
  functions: FunctionChange[];
  unlisted: number;
  differences: { kind: string; name: string; old: string | null; new: string | null }[];
}

interface FunctionChange extends Record<WeightKind, number> {
  frame: Frame;
  before: number;
  explains: number | null;
  real: Record<WeightKind, boolean>;
  verdict: string;
}

/** The functions whose weights differ between two cases by more than the noise. */
interface TestedPair extends Record<WeightKind, Frame[]> {
  cases: [old: number, new: number];
}
