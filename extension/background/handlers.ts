/** Finds out whether a script hears of an element's use, which only the debugger can see. */
import type { Hit } from "../protocol.gen";
import { cdp, type Session } from "./cdp";
import { AWAIT_INSPECTED, TAKE_INSPECTED } from "./probes";

const USES = /^((dbl)?click|change|input|(mouse|pointer)(down|up))$/;
/** The events that count, by the target's place. Our own probe for timers listens to the window for the pointer. */
const HEARD = { own: USES, form: /^change$/, around: USES, window: /^(click|change|input)$/ };
const objectGroup = "backseat-inspected";

/** Readies the page to note the element that the content script inspects next. Call `whoListens` after that. */
export async function awaitInspected(session: Session): Promise<void> {
  await cdp(session, "Runtime.evaluate", { expression: AWAIT_INSPECTED });
}

export async function whoListens(session: Session): Promise<Hit["listeners"]> {
  try {
    const { result, exceptionDetails } = await cdp(session, "Runtime.evaluate", {
      expression: TAKE_INSPECTED,
      objectGroup,
    });
    if (exceptionDetails || !result.objectId) return result.value === "own" ? "own" : null;
    const targets = await cdp(session, "Runtime.getProperties", { objectId: result.objectId, ownProperties: true });
    const hears = async (...places: (keyof typeof HEARD)[]) => {
      const answers = targets.result.map(async ({ name, value }) => {
        const place = places.find((each) => name.startsWith(each));
        if (!place || !value?.objectId) return false;
        const { listeners } = await cdp(session, "DOMDebugger.getEventListeners", { objectId: value.objectId });
        return listeners.some(({ type }) => HEARD[place].test(type));
      });
      return (await Promise.all(answers)).includes(true);
    };
    if (await hears("own", "form")) return "own";
    return (await hears("around", "window")) ? "around" : "none";
  } finally {
    cdp(session, "Runtime.releaseObjectGroup", { objectGroup }).catch(() => {});
  }
}
