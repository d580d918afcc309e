/** The running task, or the last one: what was asked, in which tab, and what Backseat says to it. */
import { useRef } from "preact/hooks";
import { clip, isLive, offerOf, type PanelMessage, REMARK_FIRST, wordingOf } from "../internal";
import type { Learned, Status, Usage } from "../protocol.gen";
import { useAnswer } from "../ui/api";
import { fromMaker } from "../ui/makers";
import { Picture } from "../ui/picture";
import type { Answering } from "./answering";
import { useTab } from "./browser";
import { Ending } from "./ending";
import { Proposal } from "./proposal";
import { Question } from "./question";
import { Lessons } from "./review";

type Props = { status: Status; tabId: number | null; answering: Answering; send: (message: PanelMessage) => void };

const ORIGINS: Record<Status["origin"], string> = {
  user: "",
  schedule: "Started by your schedule. ",
  assistant: "Started by another assistant. ",
};

function Whereabouts({ status, tabId }: Pick<Props, "status" | "tabId">) {
  const [tab, front] = [useTab(tabId), useTab()];
  const goThere = () =>
    tab &&
    Promise.all([chrome.tabs.update(tab.id, { active: true }), chrome.windows.update(tab.windowId, { focused: true })]);
  return (
    <p class="quiet where">
      {ORIGINS[status.origin]}
      {tab && (tab.id === front?.id ? "In this tab" : "In another tab: ")}
      {tab && tab.id !== front?.id && (
        <button type="button" class="link" title="Go to that tab" onClick={goThere}>
          {clip(tab.title || tab.url || "a new tab", 40)}
        </button>
      )}
    </p>
  );
}

/** Says when a correction is in the weights, for the newest corrected task, which may be several tasks back. */
function LearnedNotice({ episode_id, task, log }: Status) {
  const corrected = useRef<{ episode_id: string; task: string } | null>(null);
  if (log.some(({ actor }) => actor === "user")) corrected.current = { episode_id, task };
  const path = corrected.current && `episodes/${corrected.current.episode_id}/learned`;
  const version = useAnswer<Learned>(path, 3000).answer?.version;
  return version ? (
    <p class="notice" role="status">
      Learned: your correction of “{corrected.current?.task}” is now in the model's weights ({version}).
    </p>
  ) : null;
}

function Tokens({ read, cached, written, estimated }: Usage) {
  const count = (tokens: number) => `${estimated ? "about " : ""}${tokens.toLocaleString()}`;
  return (
    <p class="quiet">
      Tokens at the endpoint: {count(read)} read{cached > 0 && ` (${cached.toLocaleString()} from its cache)`},{" "}
      {count(written)} written
    </p>
  );
}

export function Task({ status, tabId, answering, send }: Props) {
  const { heading, hint } = wordingOf(status);
  const { note, asking } = status;
  const live = isLive(status);
  const offer = offerOf(status);
  const typed = answering.text.trim();
  return (
    <>
      <div class="asked">
        <p>{status.task}</p>
        <Whereabouts status={status} tabId={tabId} />
      </div>
      <section class="card reply">
        <h2 aria-live="polite">{asking && !offer ? "Backseat asks" : heading}</h2>
        <Proposal status={status} answering={answering} send={send} />
        {note && <p class={live ? "note" : ""}>{note}</p>}
        {hint && <p class="quiet">{typed && status.phase === "proposing" ? REMARK_FIRST : hint}</p>}
        {offer && <Question key={offer.id} offer={offer} answering={answering} />}
        {!live && typed && <p class="note">The task ended before your remark was sent: {typed}</p>}
        {!live && <Ending status={status} send={send} />}
        {status.usage && <Tokens {...status.usage} />}
      </section>
      <LearnedNotice {...status} />
      {!status.teaching && <Lessons lessons={status.lessons ?? []} send={send} />}
    </>
  );
}

export function Steps({ log, isOpen }: Pick<Status, "log"> & { isOpen?: boolean }) {
  return log.length === 0 ? null : (
    <details open={isOpen}>
      <summary>Steps</summary>
      <ol class="steps">
        {log.map(({ actor, text, detail, screenshot, maker }, index) => (
          <li key={index}>
            {screenshot && <Picture name={screenshot} alt="The page before this step" />}
            {actor === "user" && <b>You: </b>}
            {text}
            {actor !== "user" && maker && <span class="quiet"> · {fromMaker(maker).toLowerCase()}</span>}
            <p class="quiet">{detail}</p>
          </li>
        ))}
      </ol>
    </details>
  );
}
