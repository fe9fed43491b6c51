import { z } from 'zod';
import { defineTool } from '../tool.js';
import { count, flag, paging, text } from './fields.js';

const AREAS = ['staged', 'worktree', 'untracked'] as const;

const limitedTo = () => text('Only this file or directory. Default: the working directory');

const named = () => ({
  path: z.string().describe('Relative to the working directory'),
  bytesBase64: z.string().optional().describe('The exact path, when it is not UTF-8'),
});

export const gitStatus = defineTool({
  name: 'git_status',
  description: 'List the staged, modified and untracked files of a git repository, with its branch.',
  effect: 'readOnly',
  input: () => z.strictObject({ path: limitedTo(), ...paging('entries') }),
  output: () =>
    z.object({
      root: z.string(),
      branch: z.string().nullable(),
      head: z.string().nullable(),
      entries: z.array(
        z.object({
          ...named(),
          area: z.enum(AREAS),
          kind: z.enum(['added', 'modified', 'deleted', 'type_changed', 'conflicted', 'unverified']),
        }),
      ),
      totalCount: z.number(),
      truncated: z.boolean(),
    }),
});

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
    }),
  output: () =>
    z.object({
      files: z.array(
        z.object({
          ...named(),
          kind: z.enum(['text', 'binary', 'conflicted', 'unverified']),
          patch: z.string().optional(),
          additions: z.number(),
          deletions: z.number(),
        }),
      ),
      totalFiles: z.number(),
      truncated: z.boolean().describe('More files follow, or a patch was left out'),
    }),
});
