import type { Limits } from './context.js';
import type { Settings } from './generated.js';
import { roomOnHeap } from './heap.js';

/** In milliseconds. A large result is held against the heap again when it arrives. */
const HEAP_SAMPLE_LIFE = 10;

let last: { limits: Limits; isPreview: boolean | undefined; json: string; time: number } | undefined;

const isSameList = (one: readonly string[] | null | undefined, other: readonly string[] | null | undefined): boolean =>
  one === other || (!!one && one.length === other?.length && one.every((item, index) => item === other[index]));

/** A workspace and a predicate's rule files may be changed in place, so settings with either are never reused. */
function isSame(one: Limits, other: Limits): boolean {
  const [scope, otherScope] = [one.scope, other.scope];
  return (
    scope.cwd === otherScope.cwd &&
    isSameList(scope.allowed, otherScope.allowed) &&
    scope.rules?.cwd === otherScope.rules?.cwd &&
    scope.rules?.globalPath === otherScope.rules?.globalPath &&
    scope.maxFileSize === otherScope.maxFileSize &&
    one.maxResponseBytes === other.maxResponseBytes &&
    one.maxCountedMatches === other.maxCountedMatches &&
    one.maxImageSide === other.maxImageSide &&
    one.maxImageBytes === other.maxImageBytes &&
    one.expectedDigest === other.expectedDigest &&
    one.keepFileForm === other.keepFileForm &&
    isSameList(scope.readOnly, otherScope.readOnly) &&
    one.expectedPreview === other.expectedPreview &&
    scope.workspace === undefined &&
    otherScope.workspace === undefined &&
    !one.denies &&
    !other.denies
  );
}

/** The JSON that the addon gets beside a call's input. Making it costs more than a small read, so it is reused. */
export function settingsFor(limits: Limits, isPreview: boolean | undefined): string {
  const time = performance.now();
  if (last && time - last.time < HEAP_SAMPLE_LIFE && last.isPreview === isPreview && isSame(last.limits, limits))
    return last.json;
  const settings: Settings = {
    scope: limits.scope,
    budget: {
      responseBytes: limits.maxResponseBytes,
      countedMatches: limits.maxCountedMatches,
      imageSide: limits.maxImageSide,
      imageBytes: limits.maxImageBytes,
      heapBytes: roomOnHeap(),
    },
    hasPredicate: limits.denies !== undefined,
    expectedPreview: limits.expectedPreview,
    writeRules: { expectedDigest: limits.expectedDigest, keepsForm: limits.keepFileForm },
    isPreview,
  };
  last = { limits: { ...limits, signal: undefined }, isPreview, json: JSON.stringify(settings), time };
  return last.json;
}
