/** What is wrong between the extension and the backend, and what to do about it. */
import { useEffect, useState } from "preact/hooks";
import type { PanelMessage, PanelState } from "../internal";
import { Refusal, request } from "../ui/api";
import { Entry } from "./entry";

const CHECK_MS = 3000;

/** Whether the backend rejects our token. It polls by a plain request, since a socket does not say why it failed. */
function useIsRejected(asking: boolean): boolean {
  const [rejected, setRejected] = useState(false);
  useEffect(() => {
    if (!asking) return;
    const check = () =>
      void request("/health").then(
        () => setRejected(false),
        (error) => setRejected(error instanceof Refusal && error.status === 401),
      );
    check();
    const timer = setInterval(check, CHECK_MS);
    return () => clearInterval(timer);
  }, [asking]);
  return asking && rejected;
}

type Props = Pick<PanelState, "connection"> & { send: (message: PanelMessage) => void };

export function Pairing({ connection, send }: Props) {
  const rejected = useIsRejected(connection === "unreachable");
  return (
    <>
      {connection === "unpaired" ? (
        <p>
          Start Backseat in a terminal with <code>backseat up --no-browser</code>, then type the code that it prints.
        </p>
      ) : rejected ? (
        <p>
          Backseat is running, but not answering this browser: it does not know its pairing. Run{" "}
          <code>backseat extension</code> for a new code.
        </p>
      ) : (
        <p>
          Backseat is not answering. Start it in a terminal with <code>backseat up --no-browser</code>, and this panel
          will connect by itself. If it is running on another port, type its code.
        </p>
      )}
      <Entry
        main
        label="Pairing code"
        placeholder="ABCD-2345"
        button="Pair"
        onSubmit={(code) => send({ type: "pair", code })}
      />
    </>
  );
}

export function Outdated({ wanted }: { wanted: string }) {
  const own = chrome.runtime.getManifest().version;
  if (wanted === own) return null;
  return (
    <section class="note">
      <p>
        This extension is version {own}, and the backend came with {wanted || "another"}. Reloading it takes the copy
        that <code>backseat extension</code> names. You stay paired.
      </p>
      <button type="button" onClick={() => chrome.runtime.reload()}>
        Reload the extension
      </button>
    </section>
  );
}
