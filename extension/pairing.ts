/** Which backend this browser belongs to, and its token. */
import { DEFAULT_PORT } from "./protocol.gen";

const LASTING_CODE = /^(\d{1,5})-([\w-]{16,})$/;
const SHORT_CODE = /^(?:(\d{1,5})[\s-]+)?([a-z\d]{4})[\s-]*([a-z\d]{4})$/i;

export async function storedPairing(): Promise<{ port: string; token: string } | null> {
  const { pairing = "" } = await chrome.storage.local.get<{ pairing?: string }>("pairing");
  const [, port, token] = LASTING_CODE.exec(pairing) ?? [];
  return port && token && Number(port) <= 65535 ? { port, token } : null;
}

async function redeem(code: string): Promise<string> {
  const [, port = DEFAULT_PORT, first, second] = SHORT_CODE.exec(code) ?? [];
  if (!first) throw new Error("That is not a pairing code. Type the whole code that Backseat printed.");
  const headers = { Authorization: `Bearer ${first}${second}` };
  const response = await fetch(`http://127.0.0.1:${port}/pair`, { method: "POST", headers }).catch(() => {
    throw new Error(
      `Backseat is not running on port ${port}. Start it in a terminal, and use the code that it prints.`,
    );
  });
  if (response.status >= 500) throw new Error(await response.text());
  if (!response.ok) throw new Error("That code is wrong, used or expired. Run “backseat extension” for a new one.");
  return (await response.json()).pairing;
}

/** Pairs this browser by storing a lasting code. A short code is first traded for the lasting one. */
export async function pair(typed: string): Promise<void> {
  const code = typed.trim();
  await chrome.storage.local.set({ pairing: LASTING_CODE.test(code) ? code : await redeem(code) });
}
