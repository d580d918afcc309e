/** Shows whether anything but the model's word says that a task is done. */
export function Verdict({ checked }: { checked: boolean }) {
  return checked ? (
    <p class="notice">Checked: the page reached the state that the routine expects.</p>
  ) : (
    <p class="note">Not checked: the model says so. Look at the page yourself.</p>
  );
}
