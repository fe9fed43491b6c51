import { z } from 'zod';
import type { Operations } from '../generated.js';
import type { Rows } from '../rows.js';
import { searchSummary } from './fields.js';
import { type Line, searchNotes, underSharedFolder } from './text.js';

type Found = Operations['glob_files']['output'];

/** The result side of a tool that finds paths. `cutNote` is what a cut answer says. */
export const pathList = (cutNote: (data: Found) => string) => ({
  output: () => z.object({ paths: z.array(z.string()), ...searchSummary() }),
  assemble(data: Found, rows: Rows): void {
    data.paths = rows.list(() => rows.text());
  },
  format(data: Found): Line[] {
    const [heading, shorten] = underSharedFolder(data.paths);
    return [heading, ...data.paths.map(shorten), data.truncated && cutNote(data), ...searchNotes(data)];
  },
});
