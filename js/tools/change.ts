import { z } from 'zod';
import { defineTool } from '../tool.js';
import { dryRun, encoding, flag, path } from './fields.js';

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
      digest: z.string(),
      truncated: z.boolean().optional().describe('The diff did not fit'),
    }),
  assemble(data, rows) {
    if (data.diff !== undefined) data.diff = rows.only() ?? '';
  },
});

export const applyPatch = defineTool({
  name: 'apply_patch',
  description: `Add, update, move and delete several files at once, entirely or not at all. Takes a unified diff, or:
*** Begin Patch
*** Add File: new.txt
+line
*** Update File: old.py
*** Move to: optional.py
@@ optional line to search from
 context
-removed
+added
*** Delete File: gone.txt
*** End Patch`,
  effect: 'destructive',
  input: () =>
    z.strictObject({
      patch: z.string().describe('Its paths are relative to the working directory'),
      dry_run: dryRun(),
    }),
  output: () =>
    z.object({
      files: z.array(
        z.object({
          path: z.string(),
          action: z.enum(['added', 'updated', 'deleted', 'moved']),
          from: z.string().optional(),
          additions: z.number(),
          deletions: z.number(),
        }),
      ),
      truncated: z.boolean().optional().describe('The whole patch applied, but not every file is listed'),
    }),
  payload: 'patch',
});

export const moveFile = defineTool({
  name: 'move_file',
  description: 'Move or rename a file, link or directory. Creates parent directories, and never overwrites.',
  effect: 'destructive',
  input: () => z.strictObject({ source: path('What to move'), destination: path('Its whole new path') }),
  output: () => z.object({ source: z.string(), destination: z.string() }),
});

export const deletePath = defineTool({
  name: 'delete_path',
  description: 'Delete a file, a link or a directory. Links are never followed.',
  effect: 'destructive',
  input: () =>
    z.strictObject({
      path: path('What to delete'),
      recursive: flag('Delete a directory with all that it holds'),
      dry_run: dryRun(),
    }),
  output: () => z.object({ path: z.string(), files: z.number(), directories: z.number() }),
});
