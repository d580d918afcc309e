/** The backend's routes, as the panel and the dashboard call them. */
import { useCallback, useEffect, useState } from "preact/hooks";
import { messageOf } from "../internal";
import { storedPairing } from "../pairing";

export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export async function request(path: string, body?: object): Promise<Response> {
  const pairing = await storedPairing();
  if (!pairing) throw new Error("This browser is not paired. Open Backseat's side panel to pair it.");
  const response = await fetch(`http://127.0.0.1:${pairing.port}${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${pairing.token}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("Backseat is not running. Start it in a terminal, then try again.");
  });
  if (response.ok) return response;
  const isJson = response.headers.get("content-type") === "application/json";
  const isPlain = response.status < 500 && response.headers.get("content-type")?.startsWith("text/plain");
  const said: unknown = isJson ? (await response.json().catch(() => null))?.detail : isPlain && (await response.text());
  const unexplained = `Backseat could not answer (HTTP ${response.status}). Its terminal may say why.`;
  throw new Refusal(typeof said === "string" && said ? said : unexplained, response.status);
}

export async function ask<Answer>(path: string, body?: object): Promise<Answer> {
  return (await request(`/api/${path}`, body)).json();
}

export function withQuery(path: string, query: Record<string, string | null | undefined>): string {
  return `${path}?${new URLSearchParams(Object.entries(query).filter((each): each is [string, string] => !!each[1]))}`;
}

type Found<Answer> = { path?: string; answer: Answer | null; problem: string };

export const RETRY_MS = 2000;

export function isGone(error: unknown): boolean {
  return error instanceof Refusal && error.status === 404;
}

/**
 * Fetches a route now, every `everyMs` if that is given, and again after a failure. A path of null fetches nothing.
 * The last answer outlasts a failure, and with it whatever the user is typing, unless its subject is gone.
 */
export function useAnswer<Answer>(path: string | null, everyMs = 0): Found<Answer> & { reload: () => void } {
  const [found, setFound] = useState<Found<Answer>>({ answer: null, problem: "" });
  const [round, setRound] = useState(0);
  const reload = useCallback(() => setRound((count) => count + 1), []);
  useEffect(() => {
    if (path === null) return;
    let current = true;
    let timer: ReturnType<typeof setTimeout> | undefined;
    ask<Answer>(path).then(
      (answer) => {
        if (!current) return;
        setFound({ path, answer, problem: "" });
        if (everyMs) timer = setTimeout(reload, everyMs);
      },
      (error) => {
        if (!current) return;
        const problem = messageOf(error);
        setFound((last) => ({ path, answer: last.path === path && !isGone(error) ? last.answer : null, problem }));
        timer = setTimeout(reload, everyMs || RETRY_MS);
      },
    );
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [path, round, everyMs]);
  return found.path === path ? { ...found, reload } : { answer: null, problem: "", reload };
}
