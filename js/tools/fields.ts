import { z } from 'zod';

export const path = (what: string): z.ZodString => z.string().describe(`${what}, absolute or relative to the working directory`);

export const flag = (description: string): z.ZodOptional<z.ZodBoolean> => z.boolean().optional().describe(description);

export const count = (least: number, description: string): z.ZodOptional<z.ZodNumber> =>
  z.number().int().min(least).optional().describe(description);
