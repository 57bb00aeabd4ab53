/** Aligned text for listings. Cells come from the cluster, so each is made safe and kept to a line. */
import { type Colour, oneLine, paint } from './output';
import { widthOf } from './text-width';

export type Cell = string | { readonly text: string; readonly colour: Colour | undefined };

/** A column that is empty in every row is left out. */
export function formatTable(
  headings: readonly string[],
  rows: readonly (readonly Cell[])[],
): string {
  const shown = headings.map((_, column) => rows.some((row) => row[column] !== ''));
  return formatColumns(
    [headings.map((text): Cell => ({ text, colour: 'bold' })), ...rows].map((row) =>
      row.filter((_, column) => shown[column]),
    ),
  );
}

export function formatColumns(rows: readonly (readonly Cell[])[]): string {
  const widths: number[] = [];
  const measured = rows.map((row) =>
    row.map((cell, column) => {
      const text = oneLine(typeof cell === 'string' ? cell : cell.text);
      const width = widthOf(text);
      widths[column] = Math.max(widths[column] ?? 0, width);
      const colour = typeof cell === 'string' ? undefined : cell.colour;
      return { text: colour ? paint(colour, text, process.stdout) : text, width };
    }),
  );
  return measured
    .map((row) =>
      row
        .map(({ text, width }, column) => text + ' '.repeat((widths[column] ?? 0) - width))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
