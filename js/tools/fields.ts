import { z } from 'zod';

export const path = (what: string): z.ZodString =>
  z.string().describe(`${what}, absolute or relative to the working directory`);

export const text = (description: string): z.ZodOptional<z.ZodString> => z.string().optional().describe(description);

export const flag = (description: string): z.ZodOptional<z.ZodBoolean> => z.boolean().optional().describe(description);

export const count = (least: number, description: string): z.ZodOptional<z.ZodNumber> =>
  z.number().int().min(least).optional().describe(description);

export const paging = (items: string): Record<'limit' | 'offset', z.ZodOptional<z.ZodNumber>> => ({
  limit: count(1, `The most ${items} to return`),
  offset: count(0, `How many ${items} to skip`),
});

export const encoding = (): z.ZodOptional<z.ZodString> =>
  text('For text that is not clean UTF-8, such as "windows-1252" or "shift_jis". "utf-8" lets NULs and bad bytes pass');

export const dryRun = (): z.ZodOptional<z.ZodBoolean> => flag('Report what would happen, and change nothing');

export const offByDefault = (description: string) => z.boolean().default(false).optional().describe(description);

export const AREAS = ['staged', 'worktree', 'untracked'] as const;

export const limitedTo = () => text('Only this file or directory. Default: the working directory');

export const namedPath = () => ({
  path: z.string().describe('Relative to the working directory'),
  bytesBase64: z.string().optional().describe('The exact path, when it is not UTF-8'),
});

export const reach = () => ({
  exclude: z.array(z.string()).optional().describe('Globs to leave out, such as "*_test.go" or "vendor"'),
  include_hidden: flag('false skips names that start with a dot'),
  include_ignored: flag('Also search what .gitignore and .ignore exclude'),
  follow_symlinks: flag('Follow links that stay in the allowed directories'),
});

export const searchSummary = () => ({
  totalMatches: z.number(),
  totalFiles: z.number().optional().describe('In a cut answer of grep_files: the files with a match'),
  totalIsLowerBound: z.boolean().optional().describe('Counting stopped early'),
  truncated: z.boolean().describe('More results follow these'),
  ...omissions(),
});

export const omissions = () => ({
  skipped: z
    .array(z.object({ path: z.string(), reason: z.string() }))
    .optional()
    .describe('What could not be read'),
  note: z.string().optional(),
});
