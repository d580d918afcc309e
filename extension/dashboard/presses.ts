/** Ignores the rest of a double click, and a held Enter, since a press often puts another button in its place. */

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
