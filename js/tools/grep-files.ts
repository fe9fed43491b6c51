import { z } from 'zod';
import { HAS_CONTEXT, IS_CLIPPED, IS_NEW_FILE, type Operations } from '../generated.js';
import type { Rows } from '../rows.js';
import { defineTool } from '../tool.js';
import { count, encoding, flag, paging, reach, searchSummary, text } from './fields.js';
import { atLeast, type Line, more, plural, searchNotes, underSharedFolder } from './text.js';

type Match = Operations['grep_files']['output']['matches'][number];

const readText = (rows: Rows): string => rows.text();

function readMatches(rows: Rows): Match[] {
  let file = '';
  return rows.list(() => {
    const flags = rows.number();
    if (flags & IS_NEW_FILE) file = rows.text();
    const match: Match = { file, line: rows.number(), text: rows.text() };
    if (flags & IS_CLIPPED) match.clipped = true;
    if (flags & HAS_CONTEXT) {
      match.before = rows.list(readText);
      match.after = rows.list(readText);
    }
    return match;
  });
}

/** As ripgrep prints them: `12:` starts a match, and `13-` a line of context. */
function matchLines(matches: Match[]): Line[] {
  const [heading, shorten] = underSharedFolder(matches.map(({ file }) => file));
  const lines = [heading];
  let shownUpTo = 0;
  for (const [index, { file, line, text, clipped, before = [], after = [] }] of matches.entries()) {
    if (file !== matches[index - 1]?.file) {
      lines.push(shorten(file));
      shownUpTo = 0;
    }
    const next = matches[index + 1];
    const end = Math.min(line + after.length, next?.file === file ? next.line - 1 : Number.POSITIVE_INFINITY);
    for (let number = Math.max(line - before.length, shownUpTo + 1); number <= end; number++) {
      const context = number < line ? before.at(number - line) : after[number - line - 1];
      lines.push(number === line ? `${line}:${text}${clipped ? ' [clipped]' : ''}` : `${number}-${context}`);
    }
    shownUpTo = end;
  }
  return lines;
}

export const grepFiles = defineTool({
  name: 'grep_files',
  description:
    'Search file contents with a regular expression. Skips binary files, .git and ignored places unless path names them.',
  effect: 'readOnly',
  input: () =>
    z.strictObject({
      pattern: z.string().describe('Rust regex syntax, as for ripgrep: no look-around or backreferences'),
      path: text('A directory or file. Default: the working directory'),
      glob: text('Only files that match, such as "*.ts" or "src/**". A leading ! excludes'),
      case_insensitive: flag('Ignore case'),
      ...paging('results'),
      literal: flag('Take the pattern as plain text'),
      multiline: flag('Let a match span lines'),
      context: count(0, 'Lines to show before and after each match'),
      mode: z.enum(['lines', 'files']).optional().describe('files lists only the files, with their counts'),
      encoding: encoding(),
      ...reach(),
    }),
  output: () =>
    z.object({
      matches: z.array(
        z.object({
          file: z.string(),
          line: z.number(),
          text: z.string(),
          clipped: z.boolean().optional(),
          before: z.array(z.string()).optional(),
          after: z.array(z.string()).optional(),
        }),
      ),
      files: z.array(z.object({ file: z.string(), count: z.number() })).optional(),
      ...searchSummary(),
    }),
  assemble(data, rows) {
    if (data.files) data.files = rows.list(() => ({ file: rows.text(), count: rows.number() }));
    else data.matches = readMatches(rows);
  },
  format: (data) => {
    const { matches, files, totalMatches, truncated } = data;
    const [heading, shorten] = underSharedFolder(files?.map(({ file }) => file) ?? []);
    const found = files
      ? [heading, ...files.map(({ file, count }) => `${shorten(file)}: ${count}`)]
      : matchLines(matches);
    const inFiles = data.totalFiles === undefined ? '' : ` in ${plural(data.totalFiles, 'file')}`;
    const total = `${atLeast(data)}${plural(totalMatches, 'match', 'matches')}${inFiles}`;
    return [...found, truncated && more((files ?? matches).length, total), ...searchNotes(data)];
  },
});
