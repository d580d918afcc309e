import { useEffect, useState } from "preact/hooks";
import { request } from "./api";

/** A stored screenshot. It is fetched by script, because its route wants the token. */
export function Picture({ name, alt }: { name: string; alt: string }) {
  const [source, setSource] = useState("");
  useEffect(() => {
    const made = request(`/api/screenshots/${name}`)
      .then((response) => response.blob())
      .then(URL.createObjectURL, () => "");
    void made.then(setSource);
    return () => void made.then(URL.revokeObjectURL);
  }, [name]);
  return source ? <img src={source} alt={alt} /> : null;
}
