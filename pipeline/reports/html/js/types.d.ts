// The types that the modules share, apart from the page's data.

type Maybe<Value> = Value | null | undefined;
type Content = Node | string;
type Format = (value: number) => string;
type ProfiledCase = Case & { profile: Profile };
type PickFrame = (frame: Frame) => void;
type BarPart = [className: string, share: number];

/** The elements of page.html.jinja that are used as more than an HTMLElement. */
type Controls = Record<"case" | "against" | "kind" | "measure", HTMLSelectElement> &
  Record<"search" | "inverted" | "heat-share", HTMLInputElement> & {
    matches: HTMLOutputElement;
    "reset-zoom": HTMLButtonElement;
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
  show?: (value: any, row: Row) => Content;
}
type NumberOf<Row> = (row: Row) => Maybe<number>;
type ShowNumber<Row> = (value: number, row: Row) => Content;

interface TableOptions<Row> {
  most?: number;
  onPick?: (row: Row) => void;
  isNoise?: (row: Row) => Maybe<boolean>;
}

interface TableState {
  rows: unknown[];
  order?: { column: string; descending: boolean };
  isPicked?: (row: any) => boolean;
}

/** In a difference, `now` is the weight in the selected case and `before` the weight in the other one. */
interface Stack {
  frames: Frame[];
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
  weight: number;
  /** The node is an ancestor of the one that is zoomed into. */
  above?: boolean;
}

interface FunctionRow extends Record<WeightKind, number> {
  frame: Frame;
  change?: Record<WeightKind, number> | null;
}

interface Difference {
  before: Profile;
  functions: FunctionRow[];
  note: string;
  isNoise(frame: Frame, kind: WeightKind): boolean;
  isNoiseAt(node: TreeNode, inverted: boolean): boolean;
  color(node: TreeNode, inverted: boolean): string;
}

interface ProfileView {
  profile: Profile;
  difference: Difference | null;
  stacks: Stack[];
  /** The function whose callers and callees are shown. */
  frame: Frame;
  /** The frames that match the search, if there is one. */
  matching?: Set<Frame> | null;
}

interface FlameOptions {
  path: Frame[];
  inverted: boolean;
  describe(node: TreeNode): string;
  color(node: TreeNode): string;
  onZoom(node: TreeNode): void;
}

interface Chart {
  axis: Axis;
  title: string;
  format: Format;
  series: { label: string; points: Maybe<Estimate>[] }[];
  ideal?: number[];
}
