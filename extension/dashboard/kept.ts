/** State that outlasts a visit to another page, such as a filter. It names sites, so it is never on the disk. */
import { useState } from "preact/hooks";

const kept = new Map<string, unknown>();

export function useKept<Value>(key: string, initial: Value): [Value, (value: Value) => void] {
  const [, setChanges] = useState(0);
  const set = (value: Value) => {
    kept.set(key, value);
    setChanges((count) => count + 1);
  };
  return [kept.has(key) ? (kept.get(key) as Value) : initial, set];
}
