import { z } from 'zod';
import { defineTool } from '../tool.js';
import { flag, paging, reach, text } from './fields.js';
import { pathList } from './path-list.js';
import { atLeast, more, plural } from './text.js';

export const globFiles = defineTool({
  name: 'glob_files',
  description:
    'Find files by a pattern such as "src/**/*.{ts,tsx}". Skips .git and ignored places unless the pattern names them.',
  effect: 'readOnly',
  input: () =>
    z.strictObject({
      pattern: z.string().min(1).describe('Relative to cwd. * and ? stop at /, and ** crosses directories'),
      cwd: text('The directory to search. Default: the working directory'),
      ...paging('paths'),
      type: z.enum(['file', 'directory', 'any']).optional().describe('Default: file'),
      case_insensitive: flag('Ignore case'),
      ...reach(),
      sort: z.enum(['path', 'modified']).optional().describe('modified puts the newest first'),
    }),
  ...pathList((data) => more(data.paths.length, atLeast(data) + plural(data.totalMatches, 'path'))),
});
