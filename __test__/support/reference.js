// The four original tools in plain node:fs, as the judge of the native ones. Each returns data or an error code.

import fs from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';

const [INVALID, MISSING] = ['VALIDATION_FAILED', 'RESOURCE_NOT_FOUND'];

function stat(path, how = fs.statSync) {
  try {
    return how(path);
  } catch {
    return undefined;
  }
}

function read_file(path, { encoding, offset = 0, limit = Number.POSITIVE_INFINITY }) {
  if (!stat(path)?.isFile()) return stat(path) ? INVALID : MISSING;
  const bytes = fs.readFileSync(path);
  if (encoding === 'base64') return { content: bytes.toString('base64'), path, size: bytes.length, truncated: false };
  if (bytes.includes(0) || !Buffer.from(bytes.toString()).equals(bytes)) return INVALID;
  const lines = bytes.toString().split('\n');
  const content = lines.slice(offset, offset + limit).join('\n');
  return { content, path, size: bytes.length, totalLines: lines.length, truncated: offset + limit < lines.length };
}

function write_file(path, { content, createDirectories, append }) {
  const existing = stat(path);
  if (existing?.isDirectory()) return INVALID;
  try {
    if (createDirectories) fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, content, { flag: append ? 'a' : 'w' });
  } catch {
    return MISSING;
  }
  return { path, bytesWritten: Buffer.byteLength(content), created: !existing };
}

function delete_file(path) {
  const found = stat(path, fs.lstatSync);
  if (!found?.isFile()) return found ? INVALID : MISSING;
  fs.unlinkSync(path);
  return { path };
}

function list_directory(path, { recursive, includeHidden, pattern }) {
  if (!stat(path)?.isDirectory()) return stat(path) ? INVALID : MISSING;
  const source = pattern
    ?.replace(/[.+^${}()|[\]\\]/g, '\\$&')
    .replaceAll('*', '.*')
    .replaceAll('?', '.');
  const matcher = new RegExp(`^${source || '.*'}$`, 'isu');
  const entries = [];
  const visit = (folder) => {
    for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
      const { name } = entry;
      if (name.startsWith('.') && !includeHidden) continue;
      const type = entry.isFile()
        ? 'file'
        : entry.isDirectory()
          ? 'directory'
          : entry.isSymbolicLink()
            ? 'symlink'
            : 'other';
      const enters = recursive && type === 'directory';
      const found = { name, path: join(folder, name), type };
      if (enters || matcher.test(name))
        entries.push(type === 'file' ? { ...found, size: fs.statSync(found.path).size } : found);
      if (enters) visit(found.path);
    }
  };
  visit(path);
  const bySegments = (entry) => Buffer.from(entry.path.replaceAll(sep, '\0'));
  entries.sort(
    (one, other) =>
      (other.type === 'directory') - (one.type === 'directory') ||
      one.name.localeCompare(other.name, 'en') ||
      Buffer.compare(bySegments(one), bySegments(other)),
  );
  return { path, entries, totalCount: entries.length };
}

export function reference(name, input, cwd) {
  const path = resolve(cwd, input.path);
  const isFileAsFolder = input.path.endsWith('/') && (stat(path) ? stat(path).isFile() : name === 'write_file');
  if (isFileAsFolder && ['write_file', 'delete_file'].includes(name)) return INVALID;
  return { read_file, write_file, delete_file, list_directory }[name](path, input);
}
