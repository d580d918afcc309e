/** Puts a value that the user has edited in the panel into its field, and reports that as their own step. */
import type { Call, Edit, UserInput } from "../internal";
import type { Status } from "../protocol.gen";
import { perform } from "./perform";
import type { Task } from "./task";

/** Returns the call with the new value, if the backend offered that value for editing in the waiting proposal. */
export function editedCall({ phase, proposal }: Status, { proposalId, index, text }: Edit): Call | null {
  const isOffered = proposal?.id === proposalId && proposal.blanks.some(({ name }) => name === `${index}`);
  const call = phase === "proposing" && isOffered ? proposal.calls[index] : null;
  if (call?.name === "write") return { ...call, message: text };
  return call?.name === "select" ? { ...call, option: text } : null;
}

export async function performForUser(task: Task, call: Call): Promise<UserInput> {
  const seen = task.current.lastSeen;
  if (!seen) throw new Error("The page has changed since this was proposed. Change the value in the page.");
  const before = { ...seen, ...task.writesBefore(Date.now()) };
  const terms = { sites: null, file: null, blocked: null, dialog: null, as_seen: false };
  const { result, feedback } = await perform(task, { type: "perform", id: "edit", call, ...terms });
  if (result === "failed") throw new Error(`The value was not set: ${feedback.replace(/^\w+: /, "")}.`);
  return { type: "acted", call: task.scrub(call), before, secret: false };
}
