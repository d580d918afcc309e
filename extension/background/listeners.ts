/** Finds the elements that listen for the pointer, which a content script cannot see, and tells it of them. */
import { cdp, type Session } from "./cdp";
import { ANNOUNCE, ANNOUNCE_REACT } from "./probes";

/** How many elements one look announces. Each costs two round trips, so the rest wait for the next look. */
const MAX_AT_ONCE = 150;
/** An element with more kinds of listener than this is a framework's root. */
const ROOT_LISTENERS = 20;
/** The roles that listeners suggest. The first that fits counts; the rest tell the recorder what gestures to await. */
const ROLES: [role: string, types: RegExp][] = [
  ["button", /^(click|dblclick|mousedown|mouseup|pointerdown|pointerup)$/],
  ["dropzone", /^(drop|dragover)$/],
  ["menu", /^(mouseenter|mouseover|pointerenter)$/],
  ["double", /^dblclick$/],
];
const objectGroup = "backseat";

/** Picks the nodes nearest the view. Those that are controls by their tag are given to `skip` instead. */
async function nearest(session: Session, nodes: Map<number, string>, skip: (id: number) => void): Promise<number[]> {
  const { documents, strings } = await cdp(session, "DOMSnapshot.captureSnapshot", { computedStyles: [] });
  const placed = documents.flatMap(({ nodes: all, layout, scrollOffsetY = 0 }) =>
    layout.nodeIndex.flatMap((node, index) => {
      const [id, tag] = [all.backendNodeId?.[node] ?? 0, strings[all.nodeName?.[node] ?? -1] ?? ""];
      const distance = Math.abs((layout.bounds[index]?.[1] ?? 0) - scrollOffsetY - 400);
      if (!nodes.has(id)) return [];
      if (!/^(BUTTON|INPUT|SELECT|TEXTAREA)$/.test(tag)) return [{ id, distance }];
      skip(id);
      return [];
    }),
  );
  return placed
    .sort((a, b) => a.distance - b.distance)
    .slice(0, 2 * MAX_AT_ONCE)
    .map(({ id }) => id);
}

/** Announces the listening elements of a document, its shadow roots and same-process frames; adds them to `told`. */
export async function reportListeners(session: Session, told: Set<string>): Promise<void> {
  const { objectId = "" } = (await cdp(session, "Runtime.evaluate", { expression: "document" })).result;
  const { listeners } = await cdp(session, "DOMDebugger.getEventListeners", { objectId, depth: -1, pierce: true });
  const key = (id: number) => `${session.sessionId} ${id}`;
  const fresh = new Map<number, string>();
  let hasFrameworkRoot = false;
  for (const [id = 0, own] of Map.groupBy(listeners, ({ backendNodeId }) => backendNodeId)) {
    const kinds = ROLES.filter(([, types]) => own.some(({ type }) => types.test(type)));
    const role = kinds.map(([kind]) => kind).join(" ");
    if (new Set(own.map(({ type }) => type)).size > ROOT_LISTENERS) hasFrameworkRoot = true;
    else if (role && !told.has(key(id))) fresh.set(id, role);
  }
  const announce = async (backendNodeId: number) => {
    told.add(key(backendNodeId));
    const { object } = await cdp(session, "DOM.resolveNode", { backendNodeId, objectGroup });
    await cdp(session, "Runtime.callFunctionOn", {
      objectId: object.objectId,
      functionDeclaration: ANNOUNCE,
      arguments: [{ value: fresh.get(backendNodeId) }],
    });
  };
  const chosen =
    fresh.size > MAX_AT_ONCE ? await nearest(session, fresh, (id) => told.add(key(id))) : [...fresh.keys()];
  await Promise.allSettled([
    ...chosen.map(announce),
    hasFrameworkRoot && cdp(session, "Runtime.evaluate", { expression: ANNOUNCE_REACT }),
  ]);
  void Promise.allSettled([
    cdp(session, "Runtime.releaseObject", { objectId }),
    cdp(session, "Runtime.releaseObjectGroup", { objectGroup }),
  ]);
}
