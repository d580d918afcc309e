/** A press often puts another button in its place, so the rest of a double click, or a held key, must do nothing. */

function drop(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}

export function ignoreRepeatedPresses(): void {
  addEventListener("click", (event) => event.detail > 1 && drop(event), true);
  addEventListener(
    "keydown",
    (event) => event.repeat && event.key === "Enter" && !(event.target instanceof HTMLTextAreaElement) && drop(event),
    true,
  );
}
