/** Shows the proposed action in the page, and takes the user's answer. In a frame it draws only the marks. */
import {
  clip,
  control,
  goOn,
  isRepeat,
  keysOf,
  offerOf,
  offersAlike,
  permitChoice,
  REMARK_FIRST,
  type Shown,
  type Spot,
  STOP_KEY,
  sourceOf,
  type UserInput,
  WRITING,
  withRemark,
  wordingOf,
} from "../internal";
import { type Box, MAX_SENTENCE } from "../protocol.gen";
import { boxOf, elementAt, isShown, labelsOf, lineage, overlayHost } from "./dom";
import { make, Question } from "./overlay-question";
import { OVERLAY_STYLE } from "./overlay-style";
import { placeBar } from "./placement";
import { lookUp } from "./targets";

const RESEAT_MS = 250;
const BAR_WIDTH = 680;
/** A second press this soon and this near belongs to a double click. */
const DOUBLE_CLICK = { milliseconds: 500, pixels: 6 };
/** How long a remark that came too late stays in view. */
const UNSENT_MS = 15_000;

function boxFor(spot: Spot): Box | null {
  if ("point" in spot) return { x: spot.point.x - 8, y: spot.point.y - 8, width: 16, height: 16 };
  const element = "name" in spot ? lookUp(spot.name) : undefined;
  if (!element) return null;
  const shown = [...labelsOf(element).filter((label) => label.contains(element)), element].find(isShown);
  return boxOf(shown ?? labelsOf(element)[0] ?? element);
}

/**
 * Returns the element to put the overlay in: the topmost modal dialog or popover, if there is one. A modal dialog makes
 * all outside it inert, and a click outside a popover closes it.
 */
function seat(): Element {
  const middle = elementAt({ x: innerWidth / 2, y: innerHeight / 2 });
  const last = (root: ParentNode, selector: string) => [...root.querySelectorAll(selector)].at(-1);
  const modal = lineage(middle).find((each) => each.matches("dialog:modal")) ?? last(document, "dialog:modal");
  return last(modal ?? document, ":popover-open:not([popover=manual])") ?? modal ?? document.documentElement;
}

function hintFor(shown: Shown): string {
  const [{ phase, asking, connected }, { hint, primary }] = [shown, wordingOf(shown)];
  if (!connected) return "The connection is lost. What you do is kept until it is back.";
  if (offerOf(shown)) return `${hint} Alt+Enter agrees.`;
  if (asking) return "Type your answer and press Enter, or Resume without one.";
  if (phase === "paused") return `${hint} ${primary} with Alt+Enter.`;
  return primary
    ? `${hint} ${primary} with Enter, or with Alt+Enter while in a field.`
    : `Esc or ${STOP_KEY} stops it.`;
}

export class Overlay {
  private shown: Shown | null = null;
  private reseating: ReturnType<typeof setInterval> | undefined;
  private readonly layer = make("div", "layer");
  private readonly marks = make("div");
  private readonly bar = make("section", "bar");
  private readonly heading = make("div", "heading");
  private readonly steps = make("ol");
  private readonly source = make("div", "hint");
  private readonly hint = make("div", "hint usage");
  private readonly note = make("div", "note");
  private readonly row = make("div", "row");
  private readonly primary = make("button", "primary");
  private readonly alike = make("button", "", "Do all like this");
  private readonly permit = make("button");
  private readonly reject = make("button", "", "Reject");
  private readonly decline = make("button", "", "No");
  private readonly question = new Question(this.primary);
  private readonly move = make("button", "", "Move");
  /** Whether the user has put the bar where they want it. */
  private isPlaced = false;
  private readonly remark = make("input");
  private readonly sendRemark = make("button", "", "Send");
  private readonly remarkRow = make("div", "row");
  private readonly stop = make("button", "stop", "Stop");
  private lastClick: MouseEvent | null = null;
  private isSecondPress = false;
  private leaving: ReturnType<typeof setTimeout> | undefined;
  private readonly root = overlayHost.attachShadow({ mode: "closed" });

  constructor(private readonly send: (input: UserInput) => void) {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(OVERLAY_STYLE);
    this.root.adoptedStyleSheets = [sheet];
    this.remark.maxLength = MAX_SENTENCE;
    this.remark.ariaLabel = "Remark";
    this.alike.title = "For the rest of this task, steps like these run without asking";
    this.remark.title = keysOf("remark");
    this.move.title = "Puts this bar at the other edge of the window";
    this.reject.title = keysOf("reject");
    this.bar.ariaLabel = "Backseat";
    this.heading.role = "status";
    this.row.append(this.primary, this.reject, this.decline, this.move, this.permit, this.alike, this.stop);
    this.remarkRow.append(this.remark, this.sendRemark);
    const told = make("div", "told");
    told.append(this.heading, this.question.node, this.steps, this.hint, this.source, this.note);
    this.row.classList.add("answers");
    this.bar.append(told, this.remarkRow, this.row);
    this.layer.append(this.marks, ...(window === top ? [this.bar] : []));
    this.root.append(this.layer);

    const actions = new Map<Element | null, () => void>([
      [this.primary, () => this.goOn()],
      [this.alike, () => this.goOn(true)],
      [this.permit, () => this.goOn(false, (this.shown && permitChoice(this.shown))?.permit)],
      [this.sendRemark, () => this.answer(null)],
      [this.move, () => this.moveBar()],
      [this.reject, () => this.answer(control("reject"))],
      [this.decline, () => this.answerIfAny(this.question.answer(false))],
      [this.stop, () => this.answer(control("stop"))],
    ]);
    for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "dblclick"] as const) {
      addEventListener(type, (event) => this.pointed(event, actions), true);
    }
    this.remark.addEventListener("input", () => this.showHint());
    addEventListener("pagehide", () => this.rescueRemark());
    for (const type of ["keydown", "keyup", "keypress", "input", "focusin"]) {
      this.root.addEventListener(type, (event) => event.stopPropagation());
    }
    addEventListener("scroll", () => this.drawMarks(), true);
    addEventListener("resize", () => {
      this.drawMarks();
      if (this.shown?.teaching && !this.isPlaced) this.leaveRoomToWork(); // Chrome's debugging bar slides in late
    });
  }

  /** Whether the focus is in one of the overlay's fields, where Enter answers. */
  get hasFocus(): boolean {
    return this.root.activeElement instanceof HTMLInputElement;
  }

  show(shown: Shown | null): void {
    if (shown?.phase === "acting" && this.typed) {
      this.send(control("pause", WRITING));
      this.show({ ...shown, phase: "paused", proposal: null, note: WRITING, marks: [] });
      return;
    }
    if (!shown && !this.shown) return;
    const wasDriving = this.shown?.phase === "user";
    this.shown = shown;
    clearInterval(this.reseating);
    clearTimeout(this.leaving);
    if (!shown && this.typed) {
      this.showUnsent();
      return;
    }
    if (!shown) this.remark.value = "";
    if (!shown || (window !== top && shown.marks.length === 0)) {
      this.bar.style.cssText = "";
      this.bar.classList.remove("top");
      overlayHost.remove();
      return;
    }
    const { heading, primary } = wordingOf(shown);
    const offer = offerOf(shown);
    this.heading.textContent = shown.asking && !offer ? "Backseat asks" : heading;
    this.question.show(offer);
    this.decline.hidden = !offer;
    this.showHint();
    const lessons = (shown.proposal?.lessons ?? []).map(({ text }) => `With your lesson: ${clip(text, 160)}`);
    this.source.textContent = [sourceOf(shown), ...lessons].filter(Boolean).join("\n");
    this.note.textContent = shown.proposal?.warning || shown.note;
    this.note.hidden = !this.note.textContent;
    this.primary.textContent = primary ?? "";
    this.primary.hidden = !primary;
    this.alike.hidden = !offersAlike(shown);
    const choice = permitChoice(shown);
    Object.assign(this.permit, { hidden: !choice, textContent: choice?.label ?? "", title: choice?.title ?? "" });
    this.move.hidden = shown.phase !== "user";
    this.isPlaced &&= shown.phase === "user";
    this.reject.hidden = shown.phase !== "proposing";
    this.remark.placeholder = shown.asking ? "Your answer" : "Tell it what to do differently";
    this.steps.replaceChildren(...(shown.proposal?.lines ?? []).map((line) => make("li", "", line)));
    // While the agent acts, its clicks pass through the bar and its keys cannot reach the remark field.
    const acting = shown.phase === "acting";
    this.bar.classList.toggle("acting", acting);
    this.row.hidden = acting;
    this.remarkRow.hidden = acting || shown.teaching || (!!offer && !this.typed);
    if (acting) this.remark.blur();
    this.takeSeat();
    if (shown.teaching && shown.phase === "user" && !wasDriving) this.leaveRoomToWork();
    this.reseating = setInterval(() => this.takeSeat(), RESEAT_MS);
    this.drawMarks();
  }

  focusRemark(): void {
    this.remark.focus();
  }

  /** Hides or shows the overlay for a screenshot; it stays clickable. Says whether there was anything to hide. */
  conceal(unseen: boolean): boolean {
    this.layer.classList.toggle("unseen", unseen);
    return overlayHost.isConnected;
  }

  /** Sends an answer. An answered proposal goes at once, without the backend, so it cannot be answered twice. */
  answer(input: UserInput | null): void {
    const inputs = this.shown ? withRemark(this.typed, input, this.shown) : [];
    if (inputs.length === 0) return;
    for (const each of inputs) this.send(each);
    if (inputs[0]?.type === "remarked") {
      this.remark.value = "";
      this.remark.blur();
      this.showHint();
    }
    if (this.shown?.phase === "proposing") this.show({ ...this.shown, phase: "thinking", proposal: null, marks: [] });
  }

  /** What Enter does: sends the remark being typed, or else lets the agent go on. */
  submit(): void {
    if (this.typed && this.root.activeElement === this.remark) this.answer(null);
    else this.goOn();
  }

  private get typed(): string {
    return this.remark.value.trim();
  }

  private showHint(): void {
    const isHeldBack = !!this.typed && this.shown?.phase === "proposing";
    this.hint.textContent = isHeldBack ? REMARK_FIRST : this.shown ? hintFor(this.shown) : "";
    this.primary.classList.toggle("primary", !isHeldBack);
    this.sendRemark.classList.toggle("primary", !!this.typed);
  }

  /** Shows for a while the remark that was unsent when the task ended. It is no part of the next task. */
  private showUnsent(): void {
    this.heading.textContent = "The task ended before your remark was sent";
    Object.assign(this.note, { textContent: this.typed, hidden: false });
    this.remark.value = "";
    this.row.hidden = this.remarkRow.hidden = true;
    for (const part of [this.steps, this.hint, this.source, this.marks]) part.replaceChildren();
    this.question.show(null);
    this.leaving = setTimeout(() => overlayHost.remove(), UNSENT_MS);
  }

  /** Sends the typed remark as the page goes. A remark lets the agent go on, so a user who drove takes over again. */
  private rescueRemark(): void {
    if (!this.typed || !this.shown) return;
    this.send({ type: "remarked", text: this.typed });
    if (this.shown.phase === "user") this.send(control("take_over"));
    this.remark.value = "";
  }

  private moveBar(): void {
    this.isPlaced = true;
    this.bar.style.cssText = "";
    this.bar.classList.toggle("top");
  }

  /** Begins a recording at the top edge if the bottom one would cover a form's control, and the top one would not. */
  private leaveRoomToWork(): void {
    const { left, right, top, height } = this.bar.getBoundingClientRect();
    if (this.bar.classList.contains("top")) return;
    const boxes = [...document.querySelectorAll("button, input, select, textarea")].map(boxOf);
    const covers = (y: number) =>
      boxes.some((box) => box.x < right && box.x + box.width > left && box.y < y + height && box.y + box.height > y);
    if (covers(top) && !covers(innerHeight - top - height)) this.bar.classList.add("top");
  }

  private takeSeat(): void {
    const holder = seat();
    if (overlayHost.parentNode !== holder) holder.append(overlayHost);
    if (overlayHost.matches(":popover-open")) return;
    overlayHost.popover = "manual";
    overlayHost.showPopover();
  }

  private drawMarks(): void {
    const boxes = (this.shown?.marks ?? []).flatMap(({ number, spot }) => {
      const box = boxFor(spot);
      return box ? [{ number, ...box }] : [];
    });
    const marks = boxes.map(({ number, x, y, width, height }) => {
      const mark = make("div", "mark");
      const badge = make("span", "", String(number));
      // It sits on the corner, and moves in where that is at the window's edge.
      const [left, top] = [Math.min(Math.max(-16, 3 - x), width), Math.min(Math.max(-12, 3 - y), height)];
      Object.assign(badge.style, { left: `${left}px`, top: `${top}px` });
      mark.append(badge);
      Object.assign(mark.style, {
        left: `${x - 4}px`,
        top: `${y - 4}px`,
        width: `${width + 8}px`,
        height: `${height + 8}px`,
      });
      return mark;
    });
    this.marks.replaceChildren(...marks);
    if (!this.isPlaced && window === top) this.keepClearOf([...boxes, ...(this.shown?.framed ?? [])]);
  }

  /** Moves the bar off the marks. It stays at the edge where it is while it can, so that its buttons do. */
  private keepClearOf(marks: Box[]): void {
    const { style, classList } = this.bar;
    // The end of a page cannot be scrolled out from under the bar, and a form's button is often there.
    const isAtEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 1;
    if (marks.length === 0) {
      style.maxHeight = "";
      if (isAtEnd && !classList.contains("top")) style.cssText = "";
      if (isAtEnd) classList.add("top");
      return;
    }
    const view = { width: overlayHost.clientWidth, height: overlayHost.clientHeight };
    const heights = new Map<number, number>(); // each measuring forces a layout, and this runs on every scroll
    const heightAt = (width: number) => {
      if (!heights.has(width)) style.cssText = `width: ${width}px`;
      const height = heights.get(width) ?? this.bar.offsetHeight;
      heights.set(width, height);
      return height;
    };
    const usual = Math.min(BAR_WIDTH, view.width - 24);
    const place = placeBar(marks, view, usual, heightAt, isAtEnd || classList.contains("top"));
    style.cssText = "";
    if (!place) return;
    classList.toggle("top", place.isAtTop);
    const edge = place.isAtTop ? `top: ${place.top}px` : `bottom: ${view.height - place.bottom}px`;
    const size = `width: ${place.width}px; max-height: ${place.bottom - place.top}px`;
    style.cssText = `left: ${place.left}px; translate: none; ${edge}; ${size}`;
  }

  /** Handles a mouse event while it is captured, so that the page does not hear of a click outside its open menu. */
  private pointed(event: MouseEvent, actions: Map<Element | null, () => void>): void {
    if (event.type === "pointerdown") this.isSecondPress = this.followsClick(event);
    if (event.target !== overlayHost) {
      // The bar has shrunk or gone under a double click, and the page must not get its second half.
      if (!this.isSecondPress || !event.isTrusted || (event.type === "click" && event.detail === 0)) return;
      event.stopImmediatePropagation();
      event.preventDefault();
      return;
    }
    event.stopImmediatePropagation();
    const byKeyboard = event.type === "click" && event.detail === 0;
    const target = byKeyboard ? this.root.activeElement : this.root.elementFromPoint(event.clientX, event.clientY);
    // Taking the focus would blur the page's field, which closes its menus and may submit it.
    if (event.type === "mousedown" && !target?.matches("input, textarea")) event.preventDefault();
    if (event.type !== "click" || !event.isTrusted || isRepeat(event, target === this.stop)) return;
    this.lastClick = actions.has(target) && !byKeyboard ? event : null;
    actions.get(target)?.();
  }

  private followsClick({ timeStamp, clientX, clientY }: MouseEvent): boolean {
    const last = this.lastClick;
    return (
      !!last &&
      timeStamp - last.timeStamp < DOUBLE_CLICK.milliseconds &&
      Math.hypot(clientX - last.clientX, clientY - last.clientY) < DOUBLE_CLICK.pixels
    );
  }

  private goOn(alike = false, permit: boolean | null = null): void {
    if (!this.shown) return;
    this.answerIfAny(offerOf(this.shown) ? this.question.answer(true) : goOn(this.shown, alike, permit));
  }

  private answerIfAny(input: UserInput | null): void {
    if (input) this.answer(input);
  }
}
