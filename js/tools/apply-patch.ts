import { z } from 'zod';
import { defineTool } from '../tool.js';
import { dryRun, text } from './fields.js';
import { lineCounts } from './text.js';

export const applyPatch = defineTool({
  name: 'apply_patch',
  description: `Add, update, move and delete several files at once, entirely or not at all. Takes a unified diff, or:
*** Begin Patch
*** Add File: new.txt
+line
*** Update File: old.py
*** Move to: optional.py
@@ optional line that opens the enclosing block
 context
-removed
+added
*** Delete File: gone.txt
*** End Patch`,
  effect: 'destructive',
  input: () =>
    z.strictObject({
      patch: z.string().describe('Its paths are relative to the working directory'),
      encoding: text('Of every file in the patch, if that is not clean UTF-8'),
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
          hunkLines: z.array(z.number()).optional().describe('The line of the old file where each hunk starts'),
        }),
      ),
      truncated: z.boolean().optional().describe('The whole patch applied, but not every file is listed'),
    }),
  payload: 'patch',
  format: ({ files, truncated }) => [
    ...files.map((file) => {
      const places = file.hunkLines ? `, from line ${file.hunkLines.join(', ')}` : '';
      return `${file.action} ${file.from ? `${file.from} to ` : ''}${file.path} ${lineCounts(file)}${places}`;
    }),
    truncated && '[And more files.]',
  ],
});
