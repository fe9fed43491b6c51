// Usage: node examples/undo.js FOLDER
// Plays one turn of an agent, shows its diff, and takes it back while keeping what the user did afterwards.

import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openWorkspace } from '@makaio/tools-filesystem';

const workspace = await openWorkspace(process.argv[2]);
const notes = join(workspace.context.cwd, 'undo-example.txt');
writeFileSync(notes, 'one\ntwo\nthree\n', { flag: 'wx' });

const before = await workspace.checkpoint({ label: 'Before the turn' });
// A checkpoint catches any writer, such as a shell command.
writeFileSync(notes, 'ONE\ntwo\nthree\n');
const after = await workspace.checkpoint({ label: 'After the turn' });
console.log((await workspace.changes(before.id, { to: after.id })).patch);

appendFileSync(notes, 'four, by the user\n');
const { redo } = await workspace.undo(before.id, after.id);
console.log(readFileSync(notes, 'utf8'));

for (const id of [before.id, after.id, redo]) await workspace.forget(id);
rmSync(notes);
await workspace.close();
