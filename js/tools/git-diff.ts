import { z } from 'zod';
import { defineTool } from '../tool.js';
import { AREAS, count, flag, limitedTo, namedPath, omissions, paging, text } from './fields.js';
import { lineCounts, omissionNotes, plural } from './text.js';

export const gitDiff = defineTool({
  name: 'git_diff',
  description: 'Show changes as patches: by default from HEAD to the files on disk, new files included.',
  effect: 'readOnly',
  input: () =>
    z.strictObject({
      path: limitedTo(),
      bytesBase64: text('In place of path, for a name that is not UTF-8'),
      area: z
        .enum([...AREAS, 'all'])
        .optional()
        .describe('staged: base to index. worktree: index to disk. Default: all'),
      base: text('The commit to compare with. Default: HEAD'),
      context: count(0, 'Lines around each change. Default: 3'),
      stat_only: flag('Only count the lines added and deleted'),
      ...paging('files'),
      hunk_offset: count(0, 'For the rest of one long patch: the nextHunk of the call before'),
    }),
  output: () =>
    z.object({
      files: z.array(
        z.object({
          ...namedPath(),
          kind: z.enum(['text', 'binary', 'conflicted', 'unverified']),
          patch: z.string().optional(),
          additions: z.number(),
          deletions: z.number(),
        }),
      ),
      totalFiles: z.number(),
      truncated: z.boolean().describe('More files follow, or a patch was left out'),
      nextHunk: z.number().optional(),
      ...omissions(),
    }),
  format: ({ files, totalFiles, truncated, nextHunk, ...omitted }) => [
    totalFiles === 0 && 'No changes.',
    ...files.map(
      (file) => file.patch?.slice(0, -1) ?? `${file.path}: ${file.kind === 'text' ? lineCounts(file) : file.kind}`,
    ),
    nextHunk !== undefined
      ? `[The patch goes on. Repeat the call with hunk_offset ${nextHunk}.]`
      : truncated &&
        (totalFiles > 1 || !omitted.skipped) &&
        `[${files.length} of ${plural(totalFiles, 'file')}, some perhaps without their patch. Pass one file as path, or an offset.]`,
    ...omissionNotes(omitted),
  ],
});
