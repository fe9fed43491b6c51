import { z } from 'zod';

export const path = (what: string): z.ZodString =>
  z.string().describe(`${what}, absolute or relative to the working directory`);

export const text = (description: string): z.ZodOptional<z.ZodString> => z.string().optional().describe(description);

export const flag = (description: string): z.ZodOptional<z.ZodBoolean> => z.boolean().optional().describe(description);

export const count = (least: number, description: string): z.ZodOptional<z.ZodNumber> =>
  z.number().int().min(least).optional().describe(description);

export const paging = (items: string): Record<'limit' | 'offset', z.ZodOptional<z.ZodNumber>> => ({
  limit: count(1, `The most ${items} to return`),
  offset: count(0, `How many ${items} to skip`),
});

export const encoding = (): z.ZodOptional<z.ZodString> => text('For a file that is not UTF-8, such as "windows-1252"');

export const dryRun = (): z.ZodOptional<z.ZodBoolean> => flag('Report what would happen, and change nothing');
