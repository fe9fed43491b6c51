import { z } from 'zod';
import { defineTool } from '../tool.js';
import { count, path } from './fields.js';

export const readFile = defineTool({
  name: 'read_file',
  description: 'Read a text file, or some of its lines, or any file as base64. If the answer is cut, use read_page.',
  effect: 'readOnly',
  input: () =>
    z.strictObject({
      path: path('The file'),
      encoding: z.enum(['utf-8', 'base64']).default('utf-8').optional().describe('base64 returns the whole file'),
      offset: count(0, 'The first line, counted from 0'),
      limit: count(1, 'The most lines to return'),
    }),
  output: () =>
    z.object({
      content: z.string(),
      path: z.string(),
      size: z.number().describe('Bytes in the whole file'),
      totalLines: z.number().optional(),
      truncated: z.boolean().describe('Whether more lines follow'),
    }),
  assemble(data, rows) {
    data.content = rows.only() ?? '';
  },
  format: ({ content, size, totalLines, truncated }) => [
    content || (truncated ? '' : size === 0 ? '[The file is empty.]' : '[No text at that offset.]'),
    truncated && `[More follows, of ${totalLines} lines. Use read_page or offset.]`,
  ],
});
