import { z } from 'zod';
import type { Rows } from '../rows.js';
import { defineTool } from '../tool.js';
import { count, flag, paging, text } from './fields.js';

const reach = () => ({
  include_hidden: flag('Also search names that start with a dot'),
  include_ignored: flag('Also search what .gitignore and .ignore exclude'),
  follow_symlinks: flag('Follow links that stay in the allowed directories'),
});

const summary = () => ({
  totalMatches: z.number(),
  truncated: z.boolean().describe('More results follow these'),
  skipped: z
    .array(z.object({ path: z.string(), reason: z.string() }))
    .optional()
    .describe('What could not be read'),
  note: z.string().optional(),
});

const readText = (rows: Rows): string => rows.text();

export const globFiles = defineTool({
  name: 'glob_files',
  description:
    'Find files by a pattern such as "src/**/*.{ts,tsx}". Skips hidden and ignored places unless the pattern names them.',
  effect: 'readOnly',
  input: () =>
    z.strictObject({
      pattern: z.string().min(1).describe('Relative to cwd. * and ? stop at /, and ** crosses directories'),
      cwd: text('The directory to search. Default: the working directory'),
      ...paging('paths'),
      type: z.enum(['file', 'directory', 'any']).optional().describe('Default: file'),
      ...reach(),
      sort: z.enum(['path', 'modified']).optional().describe('modified puts the newest first'),
    }),
  output: () => z.object({ paths: z.array(z.string()), ...summary() }),
  assemble(data, rows) {
    data.paths = rows.list(readText);
  },
});

interface Match {
  file: string;
  line: number;
  text: string;
  clipped?: boolean;
  before?: string[];
  after?: string[];
}

// The flags that `src/search/grep.rs` puts before each match.
const IS_NEW_FILE = 1;
const IS_CLIPPED = 2;
const HAS_CONTEXT = 4;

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

export const grepFiles = defineTool({
  name: 'grep_files',
  description:
    'Search file contents with a regular expression. Skips binary files, and hidden and ignored places unless path names them.',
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
      ...summary(),
    }),
  assemble(data, rows) {
    if (data.files) data.files = rows.list(() => ({ file: rows.text(), count: rows.number() }));
    else data.matches = readMatches(rows);
  },
});
