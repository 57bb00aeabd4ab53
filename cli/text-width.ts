const WIDE = /[\p{Script=Han}\p{Emoji_Presentation}\u3000-\u30ff\uac00-\ud7a3\uff01-\uff60]/gu;
const WIDTHLESS = /[\p{Mark}\p{Format}]/gu;

/** The terminal columns that text takes, near enough for alignment. */
export function widthOf(text: string): number {
  return text.replace(WIDTHLESS, '').replace(WIDE, '..').replace(/./gsu, '.').length;
}

/** The start of a line that fits, ending in `mark` if any of it was cut. */
export function cutToWidth(text: string, columns: number, mark = ''): string {
  if (widthOf(text) <= columns) return text;
  let kept = '';
  let room = columns - widthOf(mark);
  for (const character of text) {
    if ((room -= widthOf(character)) < 0) break;
    kept += character;
  }
  return kept + mark;
}
