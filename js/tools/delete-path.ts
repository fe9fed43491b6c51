import { z } from 'zod';
import { defineTool } from '../tool.js';
import { dryRun, flag, path } from './fields.js';
import { plural } from './text.js';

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
  format: ({ path, files, directories }) => [
    `Deletion of ${path}: ${plural(files, 'file')} and ${plural(directories, 'directory', 'directories')}`,
  ],
});
