import { require } from './native.js';

const { getHeapStatistics } = require('node:v8') as typeof import('node:v8');

/** V8 counts the young generation in its limit, though results that last cannot stay there. */
const YOUNG_GENERATION = (Number.parseInt(process.versions.node, 10) >= 23 ? 192 : 48) * 2 ** 20;

/** Bun has no heap limit, and its statistics take a full collection to gather. */
const HAS_LIMIT = process.versions.bun === undefined;

/** The most that one result may take: half of this thread's free heap. */
export function roomOnHeap(): number {
  if (!HAS_LIMIT) return 2 ** 31;
  const { heap_size_limit: limit, used_heap_size: used } = getHeapStatistics();
  const free = Math.max(limit - YOUNG_GENERATION, limit / 4) - used;
  return Math.max(Math.floor(free / 2), 2 ** 16);
}
