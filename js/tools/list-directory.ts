import { sep } from 'node:path';
import { z } from 'zod';
import { ENTRY_TYPES } from '../generated.js';
import type { Rows } from '../rows.js';
import { defineTool } from '../tool.js';
import { offByDefault, path } from './fields.js';

export type EntryType = (typeof ENTRY_TYPES)[number];

function readEntry(rows: Rows): { name: string; path: string; type: EntryType; size?: number } {
  const path = rows.text();
  const name = path.slice(-rows.number());
  const type = ENTRY_TYPES[rows.number()] as EntryType;
  const sizePlusOne = rows.number();
  return sizePlusOne === 0 ? { name, path, type } : { name, path, type, size: sizePlusOne - 1 };
}

/** What follows a name in a listing for a model. */
export const ENTRY_MARKS: Record<EntryType, string> = {
  directory: sep,
  file: '',
  symlink: ' (link)',
  other: ' (special)',
};

export const listDirectory = defineTool({
  name: 'list_directory',
  description: 'List a directory, folders first. Ignore files play no part: to search a project, use glob_files.',
  effect: 'readOnly',
  input: () =>
    z.strictObject({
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
  format: ({ path: folder, entries, totalCount }) => {
    const start = folder.endsWith(sep) ? folder.length : folder.length + 1;
    return [
      totalCount === 0 ? `No entries in ${folder}` : `In ${folder}`,
      ...entries.map(
        ({ path, type, size }) => path.slice(start) + (type === 'file' ? ` ${size ?? '?'}B` : ENTRY_MARKS[type]),
      ),
      entries.length < totalCount &&
        `[${entries.length} of ${totalCount} entries found, matches and shallow ones first. List a subdirectory for more.]`,
    ];
  },
});
