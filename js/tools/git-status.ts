import { z } from 'zod';
import { defineTool } from '../tool.js';
import { AREAS, limitedTo, namedPath, omissions, paging } from './fields.js';
import { more, omissionNotes, plural } from './text.js';

export const gitStatus = defineTool({
  name: 'git_status',
  description: 'List the staged, modified and untracked files of a git repository, with its branch.',
  effect: 'readOnly',
  input: () => z.strictObject({ path: limitedTo(), ...paging('entries') }),
  output: () =>
    z.object({
      root: z.string(),
      branch: z.string().nullable(),
      head: z.string().nullable(),
      entries: z.array(
        z.object({
          ...namedPath(),
          area: z.enum(AREAS),
          kind: z.enum(['added', 'modified', 'deleted', 'type_changed', 'conflicted', 'unverified']),
        }),
      ),
      totalCount: z.number(),
      truncated: z.boolean(),
      ...omissions(),
    }),
  format: ({ branch, head, entries, totalCount, truncated, ...omitted }) => [
    `${branch === null ? 'Detached' : `On ${branch}`}, ${head === null ? 'with no commit yet' : `at ${head.slice(0, 12)}`}`,
    totalCount === 0 && 'No changes.',
    ...entries.map(({ area, kind, path }) => (area === 'untracked' ? `${area}: ${path}` : `${area} ${kind}: ${path}`)),
    truncated && more(entries.length, plural(totalCount, 'entry', 'entries')),
    ...omissionNotes(omitted),
  ],
});
