import type { ComponentChildren } from "preact";

type Props = { caption?: string; columns: string[]; children: ComponentChildren };

export function Table({ caption, columns, children }: Props) {
  return (
    <table>
      {caption && <caption>{caption}</caption>}
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column}>{column}</th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}
