import { z } from 'zod';
import { defineTool } from '../tool.js';
import { dryRun, encoding, flag, path } from './fields.js';
import { plural } from './text.js';

export const editFile = defineTool({
  name: 'edit_file',
  description:
    'Replace text in a file. Copy old_string from the file, without line numbers, and include enough to make it unique. ' +
    'Line endings and encoding are kept.',
  effect: 'destructive',
  input: () =>
    z.strictObject({
      path: path('The file'),
      old_string: z.string().describe('The literal text to replace'),
      new_string: z.string().describe('The literal text to put in its place'),
      replace_all: flag('Replace every match'),
      expected_digest: z
        .string()
        .regex(/^[0-9a-fA-F]{64}$/, 'expected the 64 hex digits of a digest')
        .optional()
        .describe('Fail if the file no longer has this digest, from read_page or edit_file'),
      encoding: encoding(),
      dry_run: dryRun(),
    }),
  output: () =>
    z.object({
      path: z.string(),
      replacements: z.number(),
      matchedVia: z.enum(['exact', 'whitespace']),
      startLine: z.number(),
      diff: z.string().optional(),
      digest: z.string().describe('Of the edited file'),
      previousDigest: z
        .string()
        .optional()
        .describe('After a dry run: of the file as it still is, for expected_digest'),
      truncated: z.boolean().optional().describe('The diff did not fit'),
    }),
  assemble(data, rows) {
    if (data.diff !== undefined) data.diff = rows.only() ?? '';
  },
  format: ({ path, replacements, matchedVia, startLine, diff, digest, previousDigest }) => [
    `${path}: ${plural(replacements, 'replacement')} from line ${startLine}${matchedVia === 'exact' ? '' : ', ignoring whitespace'}. ${previousDigest ? `Not applied: the digest is still ${previousDigest}` : `Digest ${digest}`}.`,
    diff === '' ? 'The text is unchanged.' : diff?.slice(diff.indexOf('\n@@') + 1, -1),
  ],
});
