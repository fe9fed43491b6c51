import { z } from 'zod';
import { defineTool } from '../tool.js';
import { path } from './fields.js';

export const readImage = defineTool({
  name: 'read_image',
  description: 'Read a PNG, JPEG, GIF or WebP image.',
  effect: 'readOnly',
  input: () => z.strictObject({ path: path('The image') }),
  output: () =>
    z.object({
      path: z.string(),
      mimeType: z.enum(['image/png', 'image/jpeg', 'image/gif', 'image/webp']),
      width: z.number(),
      height: z.number(),
      size: z.number(),
      data: z.string().describe('In base64'),
      original: z
        .object({ width: z.number(), height: z.number(), size: z.number() })
        .optional()
        .describe('If it was scaled'),
    }),
  assemble(image, rows) {
    image.data = rows.only() ?? '';
  },
  format: ({ mimeType, data }) => ({ type: 'image', mimeType, data }),
});
