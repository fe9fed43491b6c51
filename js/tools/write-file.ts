import { z } from 'zod';
import { defineTool } from '../tool.js';
import { offByDefault, path } from './fields.js';
import { plural } from './text.js';

export const writeFile = defineTool({
  name: 'write_file',
  description: 'Create a file, replace all of its content, or append to it. To change part of a file, use edit_file.',
  effect: 'destructive',
  input: () =>
    z.strictObject({
      path: path('The file'),
      content: z.string().describe('The exact text, written as UTF-8'),
      createDirectories: offByDefault('Create missing parent directories'),
      append: offByDefault('Add to the end instead of replacing'),
    }),
  output: () => z.object({ path: z.string(), bytesWritten: z.number(), created: z.boolean() }),
  payload: 'content',
  format: ({ path, bytesWritten, created }) => [
    `${created ? 'Created' : 'Wrote'} ${path}: ${plural(bytesWritten, 'byte')}`,
  ],
});
