/** The DevTools protocol, typed. It is how the extension gets trusted input and screenshots of any tab. */
import type { ProtocolMapping } from "devtools-protocol/types/protocol-mapping";

export type Commands = ProtocolMapping.Commands;
type Events = ProtocolMapping.Events;

/** A tab, or with `sessionId` one of its frames that runs in another process. */
export type Session = { tabId: number; sessionId?: string };

export type CdpEvent = {
  [Method in keyof Events]: { method: Method; params: Events[Method][0] };
}[keyof Events];

export async function cdp<Method extends keyof Commands>(
  session: Session,
  method: Method,
  ...params: Commands[Method]["paramsType"]
): Promise<Commands[Method]["returnType"]> {
  const result = await chrome.debugger.sendCommand(session, method, params[0] as Record<string, unknown>);
  return result as Commands[Method]["returnType"];
}
