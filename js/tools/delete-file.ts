import { z } from 'zod';
import { defineTool } from '../tool.js';
import { path } from './fields.js';

export const deleteFile = defineTool({
  name: 'delete_file',
  description: 'Delete one regular file. For a link or a directory, use delete_path.',
  effect: 'destructive',
  input: () => z.strictObject({ path: path('The file') }),
  output: () => z.object({ path: z.string() }),
  format: ({ path }) => [`Deleted ${path}`],
});
