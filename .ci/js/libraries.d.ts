// The globals that the libraries in pipeline/reports/html/vendor define.
import "d3-transition";
import "uplot";

declare global {
  const d3: typeof import("d3-array") & typeof import("d3-selection");
  const flamegraph: { default(): FlameGraph };
  type Plot = import("uplot");
  type PlotOptions = import("uplot").Options;
  type PlotScale = import("uplot").Scale;
  type PlotAxis = import("uplot").Axis;
  type FlameParts = import("d3-selection").Selection<Element, FlameCell, HTMLElement, unknown>;

  interface FlameCell {
    data: TreeNode;
    x0: number;
    x1: number;
  }

  /** The part of d3-flame-graph that the page uses. */
  interface FlameGraph {
    (selection: unknown): void;
    width(pixels: number): this;
    cellHeight(pixels: number): this;
    inverted(on: boolean): this;
    selfValue(on: boolean): this;
    getValue(value: (node: TreeNode) => number): this;
    transitionDuration(milliseconds: number): this;
    setColorMapper(color: (cell: FlameCell) => string): this;
    setLabelHandler(label: (cell: FlameCell) => string): this;
    setDetailsHandler(show: (text?: string | null) => void): this;
  }
}
