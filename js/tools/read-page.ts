import { z } from 'zod';
import { defineTool } from '../tool.js';
import { count, encoding, flag, path, text } from './fields.js';

export const readPage = defineTool({
  name: 'read_page',
  description:
    'Read a text file of any size, a page at a time. For the next page, pass the result\'s "next" as cursor.',
  effect: 'readOnly',
  input: () =>
    z.strictObject({
      path: path('The file'),
      offset: count(0, 'The first line, counted from 0. Not with cursor'),
      start_line: z.number().int().optional().describe('The first line, counted from 1. -20 gives the last 20'),
      limit: count(1, 'The most lines to return'),
      cursor: text('The "next" of the page before'),
      line_numbers: flag('Start each line with its number, from 1, and a tab'),
      encoding: encoding(),
    }),
  output: () =>
    z.object({
      path: z.string(),
      content: z.string(),
      offset: z.number(),
      returnedLines: z.number(),
      totalLines: z.number(),
      lineCount: z.number().optional().describe('With start_line: the lines as an editor counts them'),
      size: z.number(),
      digest: z.string().describe("SHA-256 of the file, for edit_file's expected_digest"),
      partialLine: z.boolean().optional().describe('The page starts or ends inside a line'),
      invalidBytes: z.boolean().optional().describe('The file has bytes that its encoding lacks, shown as U+FFFD'),
      next: z.string().nullable(),
    }),
  assemble(data, rows) {
    data.content = rows.only() ?? '';
  },
  format: ({ content, offset, returnedLines, totalLines, digest, partialLine, invalidBytes, next }) => {
    const lines = returnedLines === 0 ? 'No lines' : `Lines ${offset + 1}-${offset + returnedLines}`;
    const onward = next === null ? '' : ` Next cursor: ${next}`;
    return [
      content.replace(/\n$/, '') || undefined,
      `[${lines} of ${totalLines}${partialLine ? ', one in part' : ''}. Digest ${digest}.${onward}]`,
      invalidBytes && '[Invalid bytes are shown as U+FFFD.]',
    ];
  },
});
