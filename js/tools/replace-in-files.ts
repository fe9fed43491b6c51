import { z } from 'zod';
import { defineTool } from '../tool.js';
import { count, dryRun, flag, omissions, reach, text } from './fields.js';
import { omissionNotes, plural } from './text.js';

export const replaceInFiles = defineTool({
  name: 'replace_in_files',
  description:
    'Replace text in every file that grep_files would search, entirely or not at all. Use it to rename a symbol.',
  effect: 'destructive',
  input: () =>
    z.strictObject({
      pattern: z.string().describe('Literal text, unless regex is set'),
      replacement: z.string().describe('With regex, $1 is a group and $$ a dollar sign'),
      path: text('A directory or file. Default: the working directory'),
      glob: text('Only files that match, such as "*.ts"'),
      exclude: reach().exclude,
      regex: flag('Take the pattern as a Rust regex'),
      whole_word: flag('Skip matches inside a longer word'),
      case_insensitive: flag('Ignore case'),
      expected_count: count(0, 'Change nothing unless there are this many matches'),
      dry_run: dryRun(),
    }),
  output: () =>
    z.object({
      files: z.array(z.object({ path: z.string(), replacements: z.number() })),
      totalReplacements: z.number(),
      diff: z.string().optional(),
      ...omissions(),
      truncated: z.boolean().optional().describe('The diff or some files are not shown'),
    }),
  format: ({ files, totalReplacements, diff, truncated, ...omitted }) => [
    `${plural(totalReplacements, 'replacement')}${truncated ? ', not all shown' : ` in ${plural(files.length, 'file')}`}.`,
    ...(diff ? [diff.slice(0, -1)] : files.map(({ path, replacements }) => `${path}: ${replacements}`)),
    ...omissionNotes(omitted),
  ],
});
