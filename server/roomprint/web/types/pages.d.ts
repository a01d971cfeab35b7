// Types that the pages' modules share.

/** [x, y], in metres on a plan. */
type Point = [number, number];
/** [least x, least y, greatest x, greatest y]. */
type Box = [number, number, number, number];

/** What `render` takes. Text is always text. */
type Child =
  import("../static/js/ui/dom.js").Spec | Node | string | number | boolean | null | undefined | Child[];

/** An element's attributes and handlers. A new `key` makes a new element. */
interface Props {
  key?: string | number;
  style?: Record<string, string | number>;
  onclick?: (event: MouseEvent) => unknown;
  onkeydown?: (event: KeyboardEvent) => unknown;
  onpointerdown?: (event: PointerEvent & { currentTarget: Element }) => unknown;
  onpointerup?: (event: PointerEvent) => unknown;
  onpointermove?: (event: PointerEvent & { currentTarget: Element }) => unknown;
  onchange?: (event: Event & { target: HTMLInputElement }) => unknown;
  oninput?: (event: Event & { target: HTMLInputElement }) => unknown;
  onsubmit?: (event: SubmitEvent & { target: HTMLFormElement }) => unknown;
  [attribute: string]: unknown;
}

type Tone = "good" | "warn" | "bad" | "info" | "plain";
type IconName = keyof typeof import("../static/js/ui/icons.js").PATHS;
type Page = import("../static/js/page.js").Page;
type Building = import("../static/js/building.js").Building;
type Stage = import("../static/js/stage/stage.js").Stage;
type Pen = CanvasRenderingContext2D;

/** An element that stays over one point of a stage. */
interface Marker {
  key: string;
  at: Point;
  content: Child;
  /** Lets a part of its content rise above later markers, which a translation would prevent. */
  isUnstacked?: boolean;
}

/** A drag that something has claimed, so that it does not pan. */
interface Drag {
  move(to: Point): void;
  drop(): unknown;
  cancel(): void;
}

/** What a stage shows, and how it answers. */
interface Scene {
  paint(pen: Pen): void;
  markers?(): Marker[];
  tap?(at: Point, event: { shiftKey: boolean }): unknown;
  grab?(from: Point, target: Element, event: PointerEvent): Drag | undefined;
  hover?(at: Point): void;
}
