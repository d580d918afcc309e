/** Shows the proposed action in the page, and takes the user's answer. */
import { type Call, goOn, isLive, PHASES, type UserInput } from "../internal";
import { type Box, MAX_SENTENCE, type Status } from "../protocol.gen";
import { boxOf, focused, isShown, labelsOf, overlayHost } from "./dom";
import { isField } from "./fields";
import { OVERLAY_STYLE } from "./overlay-style";
import { fromGrid, lookUp } from "./targets";

function make<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function boxFor(call: Call): Box | null {
  const element = "target" in call && call.target ? lookUp(call.target) : undefined;
  if (element) {
    const shown = [...labelsOf(element).filter((label) => label.contains(element)), element].find(isShown);
    return boxOf(shown ?? labelsOf(element)[0] ?? element);
  }
  if (!("point_2d" in call) || !call.point_2d) return null;
  const { x, y } = fromGrid(call.point_2d);
  return { x: x - 8, y: y - 8, width: 16, height: 16 };
}

export class Overlay {
  private status: Status | null = null;
  /** The user moved the focus with Tab, so their Enter is meant for the page. */
  private tabbed = false;
  private readonly layer = make("div", "layer");
  private readonly marks = make("div");
  private readonly bar = make("section", "bar");
  private readonly heading = make("div", "heading");
  private readonly steps = make("ol");
  private readonly hint = make("div", "hint");
  private readonly row = make("div", "row");
  private readonly primary = make("button", "primary");
  private readonly remark = make("input");
  private readonly root = overlayHost.attachShadow({ mode: "closed" });

  constructor(private readonly send: (input: UserInput) => void) {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(OVERLAY_STYLE);
    this.root.adoptedStyleSheets = [sheet];
    overlayHost.popover = "manual";
    const stop = make("button", "", "Stop");
    Object.assign(this.remark, { placeholder: "Tell it what to do differently", maxLength: MAX_SENTENCE });
    this.remark.ariaLabel = "Remark";
    this.bar.ariaLabel = "Backseat";
    this.heading.role = "status";
    this.row.append(this.primary, this.remark, stop);
    this.bar.append(this.heading, this.steps, this.hint, this.row);
    this.layer.append(this.marks, this.bar);
    this.root.append(this.layer);

    this.onPress(this.primary, () => this.goOn());
    this.onPress(stop, () => this.send({ type: "control", action: "stop" }));
    for (const type of ["keydown", "keyup", "keypress", "input", "click", "mousedown", "pointerdown"]) {
      this.root.addEventListener(type, (event) => event.stopPropagation());
    }
    addEventListener("keydown", (event) => this.keyDown(event), true);
    addEventListener("scroll", () => this.drawMarks(), true);
    addEventListener("resize", () => this.drawMarks());
  }

  show(status: Status | null): void {
    if (status?.phase !== this.status?.phase) this.tabbed = false;
    this.status = isLive(status) ? status : null;
    const wording = this.status && PHASES[this.status.phase];
    if (!wording) {
      overlayHost.remove();
      return;
    }
    this.heading.textContent = wording.heading;
    this.hint.textContent = wording.primary
      ? `${wording.hint} ${wording.primary} with Enter, or with Alt+Enter while in a field.`
      : "";
    this.primary.textContent = wording.primary ?? "";
    this.primary.hidden = !wording.primary;
    this.steps.replaceChildren(...(this.status?.proposal?.lines ?? []).map((line) => make("li", "", line)));
    // While the agent acts, its clicks pass through the bar and its keys cannot reach the remark field.
    const acting = this.status?.phase === "acting";
    this.bar.classList.toggle("acting", acting);
    this.row.hidden = acting;
    if (acting) this.remark.blur();
    if (!overlayHost.isConnected) {
      document.documentElement.append(overlayHost);
      overlayHost.showPopover();
    }
    this.drawMarks();
  }

  /** For screenshots. It stays clickable meanwhile. */
  conceal(unseen: boolean): void {
    this.layer.classList.toggle("unseen", unseen);
  }

  private drawMarks(): void {
    const boxes = (this.status?.proposal?.calls ?? []).map(boxFor);
    const marks = boxes.flatMap((box, index) => {
      if (!box) return [];
      const mark = make("div", "mark");
      mark.append(make("span", "", String(index + 1)));
      const [left, top, width, height] = [box.x - 4, box.y - 4, box.width + 8, box.height + 8];
      Object.assign(mark.style, {
        left: `${left}px`,
        top: `${top}px`,
        width: `${width}px`,
        height: `${height}px`,
      });
      return [mark];
    });
    this.marks.replaceChildren(...marks);
    if (this.status?.phase !== "proposing") return;
    const barTop = innerHeight - this.bar.offsetHeight - 24;
    this.bar.classList.toggle(
      "top",
      boxes.some((box) => box && box.y + box.height > barTop && box.y < innerHeight),
    );
  }

  private onPress(button: HTMLButtonElement, act: () => void): void {
    // Taking the focus would blur the page's field, which closes its menus and may submit it.
    button.addEventListener("mousedown", (event) => event.preventDefault());
    // The second click of a double click must not allow a proposal that has only just appeared.
    button.addEventListener("click", (event) => event.isTrusted && event.detail < 2 && act());
  }

  /** An answered proposal goes at once, without waiting for the backend, so it cannot be answered twice. */
  private answer(input: UserInput): void {
    this.send(input);
    if (this.status?.phase === "proposing") this.show({ ...this.status, phase: "thinking", proposal: null });
  }

  private goOn(): void {
    const answer = this.status && goOn(this.status);
    if (answer) this.answer(answer);
  }

  private keyDown(event: KeyboardEvent): void {
    if (!event.isTrusted || !this.status || this.status.phase === "acting" || event.isComposing) return;
    if (event.key === "Tab") this.tabbed = true;
    if (event.key !== "Enter") return;
    const inRemark = this.root.activeElement === this.remark;
    const element = focused();
    const meantForPage = isField(element) || element instanceof HTMLSelectElement || this.tabbed;
    if (!inRemark && !event.altKey && meantForPage) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (event.repeat) return;
    const text = inRemark ? this.remark.value.trim() : "";
    if (!text) {
      this.goOn();
      return;
    }
    this.answer({ type: "remarked", text });
    this.remark.value = "";
    this.remark.blur();
  }
}
