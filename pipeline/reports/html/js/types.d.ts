// The types that the modules share, apart from the page's data.

type Maybe<Value> = Value | null | undefined;
type Content = Node | string;
type Format = (value: number) => string;
type ProfiledCase = Case & { profile: Profile };
type BarPart = [className: string, share: number];

/** The elements of page.html.jinja that are used as more than an HTMLElement. */
type Controls = Record<"case" | "against" | "kind" | "measure" | "lane" | "versus" | "region", HTMLSelectElement> &
  Record<"search", HTMLInputElement> & {
    matches: HTMLOutputElement;
    "reset-zoom": HTMLButtonElement;
    whole: HTMLButtonElement;
  };
type ElementById<Id> = Id extends keyof Controls ? Controls[Id] : HTMLElement;
type Tags = HTMLElementTagNameMap;
type Properties<Tag extends keyof Tags> = Partial<Omit<Tags[Tag], "style">> & { style?: string };

interface Column<Row> {
  title: string;
  /** The CSS classes of the column's cells. */
  kind?: string;
  /** Rows are sorted by this value. A column in which no row has one is left out. */
  value: (row: Row) => unknown;
  /** `amount` formats a weight in the table's unit. */
  show?: (value: any, row: Row, amount: Format) => Content;
}
type NumberOf<Row> = (row: Row) => Maybe<number>;
type ShowNumber<Row> = (value: number, row: Row, amount: Format) => Content;

interface TableOptions<Row> {
  /** The count of rows before "Show more". */
  most?: number;
  unit?: string;
  onPick?: (row: Row) => void;
  isPicked?: (row: Row) => boolean;
  isNoise?: (row: Row) => Maybe<boolean>;
}

interface TableState {
  most: number;
  order?: { column: string; descending: boolean };
}

/** In a difference, `now` is the weight in the selected case and `before` the weight in the other one. */
interface Stack {
  frames: Frame[];
  now: number;
  before: number;
}

/** It has no frame where the stack ends. */
interface Neighbour {
  frame: Maybe<Frame>;
  now: number;
  before: number;
}

interface TreeNode {
  parent: TreeNode | null;
  children: TreeNode[];
  depth: number;
  frame: Frame;
  name: string;
  stacks: Stack[];
  now: number;
  before: number;
  self: number;
  weight: number;
  /** The node is an ancestor of the one that is zoomed into. */
  above?: boolean;
  /** Its row stands for its ancestors too. */
  isFolded?: boolean;
}

type VisibleTree = Record<"root" | "focus", TreeNode>;

interface FunctionRow extends Record<WeightKind, number> {
  frame: Frame;
  change?: Record<WeightKind, number> | null;
}

interface Difference {
  before: Profile;
  /** What the two sides are called in full, and in a column's heading. The other one comes first. */
  titles: string[];
  sides: string[];
  /** The frame that a function has in the other case's own data. */
  original(frame: Frame): Frame;
  functions: FunctionRow[];
  note: string;
  isNoise(frame: Frame, kind: WeightKind): boolean;
  isUnproven(node: TreeNode, inverted: boolean): boolean;
  color(node: TreeNode): string;
}

type NoDifference = { note: string; before?: never };

interface ProfileView {
  profile: Profile;
  difference: Difference | null;
  /** How to read the difference, or why there is none. */
  note: string;
  stacks: Stack[];
  functions: FunctionRow[];
  /** The function whose callers and callees are shown. */
  picked: FunctionRow;
  /** The frames that match the search, if there is one. */
  matching: Set<Frame> | null;
}

type Thread = { rank: number | null; name: string };
/** A thread, or a rank with all its threads. */
type Lane = { name: string; threads: Thread[]; isRank: boolean };
type Place = { frame: Frame; file: string; line: number };
type Stretch = [firstSlot: number, endSlot: number];
type Part = { lane?: Lane; region?: string; stretch?: Stretch };

interface Sample {
  thread: Thread;
  regions: string[];
  slot: number;
  /** `state` is running, runnable or waiting, and `activity` is a key of SHARES in ledger.js. */
  stack: { places: Place[]; state: string; activity: string; call: string };
  weight: number;
}

interface Run extends Pick<TimelineData, "slots" | "slotSeconds" | "intervals"> {
  name: string;
  threads: Thread[];
  lanes: Lane[];
  regions: string[];
  samples: Sample[];
}

/** A line of source, or an instruction with the `line` that it belongs to. */
interface CodeRow extends Record<WeightKind, number> {
  place: string;
  text: string;
  line?: number;
}

interface Vertical {
  isLog: boolean;
  scale: PlotScale;
  ticks: PlotAxis;
}

interface Horizontal extends Vertical {
  places: number[];
  /** How far slanted labels reach down and to the left, in pixels. */
  reach: number;
  key: string[];
}

interface Chart {
  axis: Axis;
  title: string;
  format: Format;
  series: { label: string; points: Maybe<Estimate>[] }[];
  ideal?: number[];
}
