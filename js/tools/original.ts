// The four tools whose schemas equal those of the TypeScript toolset.

import { z } from 'zod';
import type { Rows } from '../rows.js';
import { defineTool } from '../tool.js';
import { count, path } from './fields.js';

const offByDefault = (description: string) => z.boolean().default(false).optional().describe(description);

export const readFile = defineTool({
  name: 'read_file',
  description: 'Read a text file, or some of its lines, or any file as base64. If the answer is cut, use read_page.',
  effect: 'readOnly',
  input: () =>
    z.object({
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
});

export const writeFile = defineTool({
  name: 'write_file',
  description: 'Create a file, replace all of its content, or append to it. To change part of a file, use edit_file.',
  effect: 'destructive',
  input: () =>
    z.object({
      path: path('The file'),
      content: z.string().describe('The exact text, written as UTF-8'),
      createDirectories: offByDefault('Create missing parent directories'),
      append: offByDefault('Add to the end instead of replacing'),
    }),
  output: () => z.object({ path: z.string(), bytesWritten: z.number(), created: z.boolean() }),
  payload: 'content',
});

const ENTRY_TYPES = ['file', 'directory', 'symlink', 'other'] as const;

export type EntryType = (typeof ENTRY_TYPES)[number];

function readEntry(rows: Rows): { name: string; path: string; type: EntryType; size?: number } {
  const path = rows.text();
  const name = path.slice(-rows.number());
  const type = ENTRY_TYPES[rows.number()] as EntryType;
  const sizePlusOne = rows.number();
  return sizePlusOne === 0 ? { name, path, type } : { name, path, type, size: sizePlusOne - 1 };
}

export const listDirectory = defineTool({
  name: 'list_directory',
  description: 'List a directory, folders first. Ignore files play no part: to search a project, use glob_files.',
  effect: 'readOnly',
  input: () =>
    z.object({
      path: path('The directory'),
      recursive: offByDefault('List subdirectories too'),
      includeHidden: offByDefault('Include names that start with a dot'),
      pattern: z.string().optional().describe('Keep names that match, in any case. Only * and ? are special'),
    }),
  output: () =>
    z.object({
      path: z.string(),
      entries: z.array(
        z.object({ name: z.string(), path: z.string(), type: z.enum(ENTRY_TYPES), size: z.number().optional() }),
      ),
      totalCount: z.number().describe('Above the number of entries if the answer was cut'),
    }),
  assemble(data, rows) {
    data.entries = rows.list(readEntry);
  },
});

export const deleteFile = defineTool({
  name: 'delete_file',
  description: 'Delete one regular file. For a link or a directory, use delete_path.',
  effect: 'destructive',
  input: () => z.object({ path: path('The file') }),
  output: () => z.object({ path: z.string() }),
});
