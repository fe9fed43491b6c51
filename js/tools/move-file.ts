import { z } from 'zod';
import { defineTool } from '../tool.js';
import { path } from './fields.js';

export const moveFile = defineTool({
  name: 'move_file',
  description: 'Move or rename a file, link or directory. Creates parent directories, and never overwrites.',
  effect: 'destructive',
  input: () =>
    z.strictObject({
      source: path('What to move'),
      destination: path('Its whole new path, or a directory with a final slash'),
    }),
  output: () => z.object({ source: z.string(), destination: z.string() }),
  format: ({ source, destination }) => [`Moved ${source} to ${destination}`],
});
