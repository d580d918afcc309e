/** Shows the proposed action in the page, and takes the user's answer. In a frame it draws only the marks. */
import {
  control,
  goOn,
  keysOf,
  offerOf,
  offersAlike,
  type Shown,
  type Spot,
  STOP_KEY,
  sourceOf,
  type UserInput,
  wordingOf,
} from "../internal";
import { type Box, MAX_SENTENCE } from "../protocol.gen";
import { boxOf, elementAt, isShown, labelsOf, lineage, overlayHost } from "./dom";
import { make, Question } from "./overlay-question";
import { OVERLAY_STYLE } from "./overlay-style";
import { lookUp } from "./targets";

const RESEAT_MS = 250;

function boxFor(spot: Spot): Box | null {
  if ("point" in spot) return { x: spot.point.x - 8, y: spot.point.y - 8, width: 16, height: 16 };
  const element = "name" in spot ? lookUp(spot.name) : undefined;
  if (!element) return null;
  const shown = [...labelsOf(element).filter((label) => label.contains(element)), element].find(isShown);
  return boxOf(shown ?? labelsOf(element)[0] ?? element);
}

/**
 * A modal dialog makes all outside it inert, and a click outside a popover closes it. So the overlay sits inside
 * the topmost of those.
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
  private readonly hint = make("div", "hint");
  private readonly note = make("div", "note");
  private readonly row = make("div", "row");
  private readonly primary = make("button", "primary");
  private readonly alike = make("button", "", "Do all like this");
  private readonly reject = make("button", "", "Reject");
  private readonly decline = make("button", "", "No");
  private readonly question = new Question(this.primary);
  private readonly move = make("button", "", "Move");
  /** The user has put the bar where they want it. */
  private isPlaced = false;
  private readonly remark = make("input");
  private readonly root = overlayHost.attachShadow({ mode: "closed" });

  constructor(private readonly send: (input: UserInput) => void) {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(OVERLAY_STYLE);
    this.root.adoptedStyleSheets = [sheet];
    const stop = make("button", "", "Stop");
    this.remark.maxLength = MAX_SENTENCE;
    this.remark.ariaLabel = "Remark";
    this.alike.title = "For the rest of this task, steps like these run without asking";
    this.remark.title = keysOf("remark");
    this.move.title = "Puts this bar at the other edge of the window";
    this.reject.title = keysOf("reject");
    this.bar.ariaLabel = "Backseat";
    this.heading.role = "status";
    this.row.append(this.primary, this.alike, this.reject, this.decline, this.remark, stop, this.move);
    this.bar.append(this.heading, this.question.node, this.steps, this.hint, this.source, this.note, this.row);
    this.layer.append(this.marks, ...(window === top ? [this.bar] : []));
    this.root.append(this.layer);

    const actions = new Map<Element | null, () => void>([
      [this.primary, () => this.goOn()],
      [this.alike, () => this.goOn(true)],
      [this.move, () => this.moveBar()],
      [this.reject, () => this.answer(control("reject"))],
      [this.decline, () => this.choose(false)],
      [stop, () => this.answer(control("stop"))],
    ]);
    for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"] as const) {
      addEventListener(type, (event) => event.target === overlayHost && this.pointed(event, actions), true);
    }
    for (const type of ["keydown", "keyup", "keypress", "input", "focusin"]) {
      this.root.addEventListener(type, (event) => event.stopPropagation());
    }
    addEventListener("scroll", () => this.drawMarks(), true);
    addEventListener("resize", () => this.drawMarks());
  }

  /** In a field where Enter answers. */
  get hasFocus(): boolean {
    return this.root.activeElement instanceof HTMLInputElement;
  }

  show(shown: Shown | null): void {
    this.shown = shown;
    clearInterval(this.reseating);
    if (!shown || (window !== top && shown.marks.length === 0)) {
      overlayHost.remove();
      return;
    }
    const { heading, primary } = wordingOf(shown);
    const offer = offerOf(shown);
    this.heading.textContent = shown.asking && !offer ? "Backseat asks" : heading;
    this.question.show(offer);
    this.decline.hidden = !offer;
    this.hint.textContent = hintFor(shown);
    this.source.textContent = sourceOf(shown);
    this.note.textContent = shown.proposal?.warning || shown.note;
    this.note.hidden = !this.note.textContent;
    this.primary.textContent = primary ?? "";
    this.primary.hidden = !primary;
    this.alike.hidden = !offersAlike(shown);
    this.move.hidden = shown.phase !== "user";
    this.isPlaced &&= shown.phase === "user";
    this.reject.hidden = shown.phase !== "proposing";
    this.remark.hidden = shown.teaching || !!offer;
    this.remark.placeholder = shown.asking ? "Your answer" : "Tell it what to do differently";
    this.steps.replaceChildren(...(shown.proposal?.lines ?? []).map((line) => make("li", "", line)));
    // While the agent acts, its clicks pass through the bar and its keys cannot reach the remark field.
    const acting = shown.phase === "acting";
    this.bar.classList.toggle("acting", acting);
    this.row.hidden = acting;
    if (acting) this.remark.blur();
    this.takeSeat();
    this.reseating = setInterval(() => this.takeSeat(), RESEAT_MS);
    this.drawMarks();
  }

  focusRemark(): void {
    this.remark.focus();
  }

  /** For screenshots. It stays clickable meanwhile. Says whether there was anything to hide. */
  conceal(unseen: boolean): boolean {
    this.layer.classList.toggle("unseen", unseen);
    return overlayHost.isConnected;
  }

  /** An answered proposal goes at once, without waiting for the backend, so it cannot be answered twice. */
  answer(input: UserInput): void {
    this.send(input);
    if (this.shown?.phase === "proposing") this.show({ ...this.shown, phase: "thinking", proposal: null, marks: [] });
  }

  /** What Enter does: sends the remark being typed, or else lets the agent go on. */
  submit(): void {
    const text = this.root.activeElement === this.remark ? this.remark.value.trim() : "";
    if (!text) {
      this.goOn();
      return;
    }
    this.answer({ type: "remarked", text });
    this.remark.value = "";
    this.remark.blur();
  }

  private moveBar(): void {
    this.isPlaced = true;
    this.bar.classList.toggle("top");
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
    const barTop = innerHeight - this.bar.offsetHeight - 24;
    const coversMark = boxes.some((box) => box.y + box.height > barTop && box.y < innerHeight);
    // The end of a page cannot be scrolled out from under the bar, and a form's button is often there.
    const isAtEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 1;
    if (this.isPlaced) return;
    if (isAtEnd || this.shown?.phase === "proposing") this.bar.classList.toggle("top", coversMark || isAtEnd);
  }

  /** Taken on its way down, so that the page does not hear of a click outside its open menu. */
  private pointed(event: MouseEvent, actions: Map<Element | null, () => void>): void {
    event.stopImmediatePropagation();
    const byKeyboard = event.type === "click" && event.detail === 0;
    const target = byKeyboard ? this.root.activeElement : this.root.elementFromPoint(event.clientX, event.clientY);
    // Taking the focus would blur the page's field, which closes its menus and may submit it.
    if (event.type === "mousedown" && !target?.matches("input, textarea")) event.preventDefault();
    // The second click of a double click must not allow a proposal that has only just appeared.
    if (event.type === "click" && event.isTrusted && event.detail < 2) actions.get(target)?.();
  }

  private choose(yes: boolean): void {
    const answer = this.question.answer(yes);
    if (answer) this.answer(answer);
  }

  private goOn(alike = false): void {
    if (!this.shown) return;
    const answer = offerOf(this.shown) ? this.question.answer(true) : goOn(this.shown, alike);
    if (answer) this.answer(answer);
  }
}
