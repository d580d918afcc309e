/**
 * Two things that only the page's own world can see: its listeners and its timers.
 *
 * These functions are sent to the page as text, so they may use nothing from outside themselves. A page can lie to
 * them, which only changes what is listed of that page, and how long it is waited for within the usual bound.
 */

/** Tells the content script what the element's listeners suggest that it is. */
function announce(this: Node, detail: string): void {
  this.dispatchEvent(new CustomEvent("backseat-listens", { detail, composed: true }));
}

/** React listens at its root, and keeps an element's handlers on the element. */
function announceReactHandlers(tell: typeof announce): void {
  for (const element of document.querySelectorAll("div, span, li, tr, td, section, img, svg")) {
    const props = Object.entries(element).find(([key]) => key.startsWith("__reactProps"))?.[1];
    if (!props) continue;
    if (props.onClick || props.onDoubleClick || props.onMouseDown || props.onPointerDown) tell.call(element, "button");
    else if (props.onDrop) tell.call(element, "dropzone");
    else if (props.onMouseEnter || props.onMouseOver || props.onPointerEnter) tell.call(element, "menu");
  }
}

/** Notes the short timers that the page sets, since content that comes late usually comes by one. */
function trackTimers(): void {
  const key = Symbol.for("backseat.timers");
  if (window !== top || key in window) return;
  const originals = { setTimeout, clearTimeout };
  const dues = new Map<unknown, number>();
  /** By delay. One that is set again and again with no input in between is a clock or a poll. */
  const rhythms = new Map<number, { set: number; rounds: number }>();
  let lastInput = 0;
  const noteInput = () => (lastInput = performance.now());
  const note = (id: unknown, delay: number) => {
    const now = performance.now();
    let { set, rounds } = rhythms.get(delay) ?? { set: now, rounds: 0 };
    if (rounds < 2 && set < lastInput) rounds = 0;
    else if (now > set + delay - 5) rounds++;
    rhythms.set(delay, { set: now, rounds });
    for (const [earlier, due] of dues) if (due < now) dues.delete(earlier);
    if (rounds < 2) dues.set(id, now + delay + 30);
  };
  const proxies = {
    setTimeout: new Proxy(setTimeout, {
      apply(target, self, values) {
        const id = Reflect.apply(target, self, values);
        if (values[1] >= 40 && values[1] <= 1200) note(id, Math.round(values[1]));
        return id;
      },
    }),
    clearTimeout: new Proxy(clearTimeout, {
      apply: (target, self, values) => [dues.delete(values[0]), Reflect.apply(target, self, values)][1],
    }),
  };
  const inputs = ["pointerdown", "keydown"];
  const value = {
    pending: () => [...dues.values()].some((due) => due > performance.now()),
    stop() {
      if (setTimeout === proxies.setTimeout) Object.assign(window, originals);
      for (const type of inputs) removeEventListener(type, noteInput, true);
      Reflect.deleteProperty(window, key);
    },
  };
  for (const type of inputs) addEventListener(type, noteInput, true);
  Object.assign(window, proxies);
  Object.defineProperty(window, key, { value, configurable: true });
}

export const ANNOUNCE = `${announce}`;
export const ANNOUNCE_REACT = `(${announceReactHandlers})(${announce})`;
export const TRACK_TIMERS = `(${trackTimers})()`;
export const TIMERS_PENDING = `window[Symbol.for("backseat.timers")]?.pending() === true`;
export const STOP_TRACKING = `window[Symbol.for("backseat.timers")]?.stop()`;
