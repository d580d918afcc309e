import type { ComponentChildren } from "preact";

type Props = { caption?: string; columns: string[]; children: ComponentChildren };

export function Table({ caption, columns, children }: Props) {
  return (
    // In a narrow window, each cell stands on a line of its own, after the name of its column.
    <table
      style={Object.fromEntries(columns.map((column, index) => [`--column-${index + 1}`, JSON.stringify(column)]))}
    >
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
