/** A press often puts another button in its place, so the rest of a double click, or a held key, must do nothing. */

function drop(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}

export function ignoreRepeatedPresses(): void {
  const isHeldEnter = ({ repeat, key, target }: KeyboardEvent) =>
    repeat && key === "Enter" && !(target instanceof HTMLTextAreaElement);
  addEventListener("click", (event) => event.detail > 1 && drop(event), true);
  addEventListener("keydown", (event) => isHeldEnter(event) && drop(event), true);
}
