import { useEffect, useState } from "preact/hooks";
import { isGone, RETRY_MS, request } from "./api";

/** A stored screenshot. It is fetched by script, because its route wants the token. */
export function Picture({ name, alt }: { name: string; alt: string }) {
  const [source, setSource] = useState("");
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const made = request(`/api/screenshots/${name}`)
      .then((response) => response.blob())
      .then(URL.createObjectURL, (error) => {
        if (!isGone(error)) timer = setTimeout(() => setAttempt(attempt + 1), RETRY_MS);
        return "";
      });
    void made.then(setSource);
    return () =>
      void made.then((address) => {
        clearTimeout(timer);
        URL.revokeObjectURL(address);
      });
  }, [name, attempt]);
  return source ? <img src={source} alt={alt} /> : null;
}
