import { createRequire } from 'node:module';

const addon = createRequire(import.meta.url)(`../../dist/tools-filesystem.${process.platform}-${process.arch}.node`);

export const MINUTE = 60_000;
export const DAY = 24 * 60 * MINUTE;

/** For this process's calls, the files and checkpoints that exist become that many milliseconds older. */
export const { skipTime } = addon;
