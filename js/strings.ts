import { resolve } from 'node:path';
import { refusal } from './errors.js';

export function isPath(value: unknown): value is string {
  return typeof value === 'string' && value !== '' && !value.includes('\0') && value.isWellFormed();
}

/** A lone surrogate would silently become U+FFFD on its way into Rust. */
export function requireWellFormed(name: string, text: string): void {
  if (text.isWellFormed()) return;
  const index = text.search(/\p{Surrogate}/u);
  throw refusal('VALIDATION_FAILED', 'lone_surrogate', `${name} holds half of a surrogate pair at index ${index}.`);
}

/** Rust normalizes paths, so one that is already absolute is passed as it is. */
export function absolute(path: string): string {
  return process.platform !== 'win32' && path[0] === '/' ? path : resolve(path);
}
