import type { Attachment } from "./protocol.gen";

/** Puts a file into a file field. It also runs in the page's own world, so it may use nothing from outside itself. */
export function giveFile(this: HTMLInputElement, { name, media_type, data }: Attachment): void {
  const transfer = new DataTransfer();
  for (const earlier of this.multiple ? (this.files ?? []) : []) if (earlier.name !== name) transfer.items.add(earlier);
  transfer.items.add(new File([Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0))], name, { type: media_type }));
  this.files = transfer.files;
  for (const type of ["input", "change"]) this.dispatchEvent(new Event(type, { bubbles: true }));
}
