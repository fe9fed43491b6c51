import { z } from 'zod';
import { defineTool } from '../tool.js';
import { path } from './fields.js';

export const readImage = defineTool({
  name: 'read_image',
  description: 'Read a PNG, JPEG, GIF or WebP image.',
  effect: 'readOnly',
  input: () =>
    z.strictObject({
      path: path('The image'),
      part: z.int().min(0).optional().describe('Which piece of a long image, from 1. 0 is all of it, scaled down'),
    }),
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
        .describe('If it was scaled or cut'),
      part: z.number().optional().describe('If this is one piece of a long image'),
      parts: z.number().optional().describe('How many pieces a long image has'),
    }),
  assemble(image, rows) {
    image.data = rows.only() ?? '';
  },
  format: ({ mimeType, data }) => ({ type: 'image', mimeType, data }),
});
