import type { Limits } from './context.js';
import type { Settings } from './generated.js';
import { roomOnHeap } from './heap.js';

/** In milliseconds. A large result is held against the heap again when it arrives. */
const HEAP_SAMPLE_LIFE = 10;

let last: { settings: Limits['settings']; isPreview: boolean | undefined; json: string; time: number } | undefined;

/** Compares every field, so that no constraint can be forgotten here and reuse the last call's limit. */
function isSame(one: unknown, other: unknown): boolean {
  if (one === other) return true;
  if (typeof one !== 'object' || typeof other !== 'object' || !one || !other) return false;
  if (Array.isArray(one) && Array.isArray(other))
    return one.length === other.length && one.every((item, index) => item === other[index]);
  for (const key in one) if (!isSame(one[key as never], other[key as never])) return false;
  for (const key in other) if (!(key in one)) return false;
  return true;
}

/** The JSON that the addon gets beside a call's input. Making it costs more than a small read, so it is reused. */
export function settingsFor({ settings }: Limits, isPreview: boolean | undefined): string {
  const time = performance.now();
  if (last && time - last.time < HEAP_SAMPLE_LIFE && last.isPreview === isPreview && isSame(last.settings, settings))
    return last.json;
  const sent: Settings = { ...settings, budget: { ...settings.budget, heapBytes: roomOnHeap() }, isPreview };
  const json = JSON.stringify(sent);
  // A workspace is the caller's own object, which may be changed in place.
  last = settings.scope.workspace === undefined ? { settings, isPreview, json, time } : undefined;
  return json;
}
