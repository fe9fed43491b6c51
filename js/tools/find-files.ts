import { z } from 'zod';
import { defineTool } from '../tool.js';
import { count, flag, text } from './fields.js';
import { pathList } from './path-list.js';
import { plural } from './text.js';

export const findFiles = defineTool({
  name: 'find_files',
  description: 'Find files by a part of their name or path, best first. It takes several words, and forgives a typo.',
  effect: 'readOnly',
  input: () =>
    z.strictObject({
      query: z.string().describe('Such as "usr ctrl" or "api/routes"'),
      path: text('The directory to search. Default: the working directory'),
      limit: count(1, 'The most paths to return. Default: 20'),
      type: z.enum(['file', 'directory', 'any']).optional().describe('Default: file'),
      include_ignored: flag('Also search what .gitignore and .ignore exclude'),
    }),
  ...pathList((data) => `[The best ${data.paths.length} of ${plural(data.totalMatches, 'path')}.]`),
});
