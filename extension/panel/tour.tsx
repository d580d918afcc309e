/** The guided minute. The backend says how far it has come, by what has really been stored. */
import { useEffect, useState } from "preact/hooks";
import { isLive } from "../internal";
import type { Status, TourState } from "../protocol.gen";
import { useAction } from "../ui/action";
import { useAnswer, withQuery } from "../ui/api";

export function useTour(profile: string | null, status: Status | null) {
  const [isDismissed, setDismissed] = useState(true);
  useEffect(() => void chrome.storage.local.get("tourSeen").then(({ tourSeen }) => setDismissed(!!tourSeen)), []);
  const { answer, reload } = useAnswer<TourState>(profile && withQuery("tour", { profile }), 30_000);
  useEffect(reload, [status?.episode_id, isLive(status)]);
  const dismiss = () => {
    setDismissed(true);
    void chrome.storage.local.set({ tourSeen: true });
  };
  return answer && { ...answer, isOffered: !isDismissed, dismiss, reload };
}

type Props = { tour: NonNullable<ReturnType<typeof useTour>>; isLive?: boolean; setText?: (text: string) => void };

function Invitation({ tour: { url, dismiss } }: Props) {
  return (
    <section class="card tour" aria-label="Guided minute">
      <p>New here? Show it a task in a little shop on this computer, run that with other values, and correct it.</p>
      <div class="row">
        <button type="button" onClick={() => chrome.tabs.create({ url })}>
          Try it in a minute
        </button>
        <button type="button" class="link" onClick={dismiss}>
          No, thanks
        </button>
      </div>
    </section>
  );
}

function Forget({ tour: { site, dismiss, reload } }: Props) {
  const { act, busy, outcome } = useAction(async () => {
    dismiss();
    reload();
    const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
    if (tab?.id !== undefined) await chrome.tabs.update(tab.id, { url: "about:blank" });
  });
  return (
    <>
      <button type="button" class="link" disabled={busy} onClick={() => act("forget", { site })}>
        Forget this shop
      </button>
      {outcome}
    </>
  );
}

/** Without `setText`, it is the invitation that is shown on other sites. */
export function Tour({ tour, isLive, setText }: Props) {
  const { steps, done } = tour;
  const step = steps[done];
  useEffect(() => {
    if (!isLive) setText?.(step?.task ?? "");
    if (!step) tour.dismiss();
  }, [done, isLive]);
  if (!setText) return <Invitation tour={tour} />;
  return (
    <section class="card tour" aria-label="Guided minute">
      <h2>{step ? `${done + 1} of ${steps.length}: ${step.title}` : "That is all there is to it"}</h2>
      <p>{step?.text ?? "Now open a site of your own, and teach it a job that you do often."}</p>
      {done > 0 && !isLive && <Forget tour={tour} />}
    </section>
  );
}
